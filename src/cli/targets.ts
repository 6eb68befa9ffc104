// The TARGET words of a command line.

import type { Target, TargetType } from "#analysis/analyzer.ts";
import { groupOf } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import { TARGET_TYPES } from "#systems/index.ts";
import { unknown } from "./suggest.ts";

/** The names that Kubernetes allows for every kind we target; nothing else may reach a URL or a selector. */
const OBJECT_NAME = /^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/;

const LABEL_VALUE = /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i;

/** `TYPE/NAME...` or `TYPE NAME...`, as kubectl takes them. */
export function parseTargets(words: string[]): Target[] {
  const [first, ...rest] = words;
  if (first === undefined) return [];
  const type = first.includes("/") ? undefined : parseType(first);
  if (!type?.resource || rest.some((word) => word.includes("/"))) return words.map(parseTarget);
  return rest.length > 0 ? rest.map((name) => targetOf(type, name)) : [parseTarget(first)];
}

function parseTarget(word: string): Target {
  const [typeName = "", ...name] = word.split("/");
  const type = parseType(typeName);
  if (!type.resource && name.length > 0) throw new UserError(`the target ${type.name} takes no name`);
  if (!type.resource) return { type };
  if (name.length === 0)
    throw new UserError(`which ${type.name}? Write ${type.name}/NAME, or no target for everything`);
  return targetOf(type, name.join("/"));
}

function targetOf(type: TargetType, name: string): Target {
  return { type, name: type.takesDisplayName && LABEL_VALUE.test(name) ? name : validName(name) };
}

export function findType(word: string): TargetType | undefined {
  const [name = "", ...suffix] = word.toLowerCase().split(".");
  return TARGET_TYPES.find(({ name: singular, aliases = [], resource }) => {
    const group = groupOf(resource?.apiVersion ?? "");
    const version = resource?.apiVersion.slice(group.length + 1);
    const isGroup = [group, `${version}.${group}`].some((full) =>
      `${full}.`.startsWith(`${suffix.join(".")}.`),
    );
    return [singular, resource?.plural, ...aliases].includes(name) && (suffix.length === 0 || isGroup);
  });
}

export function parseType(word: string): TargetType {
  const type = findType(word);
  if (!type)
    throw unknown(
      "target type",
      word,
      TARGET_TYPES.map(({ name }) => name),
    );
  return type;
}

export function validName(name: string): string {
  if (!OBJECT_NAME.test(name)) throw new UserError(`"${name}" is not a valid Kubernetes name`);
  return name;
}
