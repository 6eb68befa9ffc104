// Renders each deployment before and after, and folds the clusters that come out alike.

import type { Explanation } from "#analysis/errors/explain.ts";
import { because, explain } from "#analysis/errors/explain.ts";
import { type MaskContext, namesOf, wordsOf } from "#analysis/errors/mask.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import { groupsOf } from "#support/collections.ts";
import { chartMessagesIn, textOf } from "#systems/fleet/api/files.ts";
import type { Bundle, BundleResource } from "#systems/fleet/api/shapes.ts";
import { inlineContextOf } from "#systems/fleet/facts/mask-context.ts";
import { chartOf, filesFor } from "../charts.ts";
import type { Fault } from "../problems.ts";
import { problemOf } from "../problems.ts";
import type { ObjectPlan, Problem } from "../types.ts";
import { objectChanges, objectsOf } from "./compare.ts";
import { Doubts } from "./doubts.ts";
import type { FleetCli, Installation } from "./fleet-cli.ts";
import type { Installed, Objects } from "./types.ts";
import { warningsAbout, warningsAboutKept } from "./warnings.ts";

/** A side is absent where the cluster has no deployment, and is a reason where it cannot be rendered. */
export type Upgrade = { cluster: string; before?: Installation | string; after?: Installation | string };

export type PlannedObjects = {
  rendered: ObjectPlan[];
  problems: Problem[];
  installed: Installed[];
};

type Outcome = Omit<ObjectPlan, "clusters"> & { faults: Fault[]; installed?: Objects };

const NONE: Objects = new Map();

export class ObjectPlanner {
  private readonly doubts: Doubts;

  constructor(
    private readonly cli: FleetCli,
    release: string | undefined,
    private readonly showsValues: boolean,
  ) {
    this.doubts = new Doubts(cli.release, release);
  }

  async plan(bundle: Bundle, upgrades: Upgrade[]): Promise<PlannedObjects> {
    const keyOf = (side: Upgrade["before"]): unknown =>
      typeof side === "object" ? [side.bundle === bundle, side.options] : side;
    const outcomes = await Promise.all(
      groupsOf(upgrades, ({ before, after }) => [keyOf(before), keyOf(after)]).map(async (alike) => ({
        ...(await this.outcomeOf(alike[0])),
        clusters: alike.map(({ cluster }) => cluster),
      })),
    );
    const clustersOf = (alike: { clusters: string[] }[]): string[] =>
      alike.flatMap(({ clusters }) => clusters).sort();
    const faults = outcomes.flatMap(({ faults, clusters }) => faults.map((fault) => ({ fault, clusters })));
    return {
      rendered: groupsOf(outcomes, ({ objects, doubts }) => [objects, doubts]).map((alike) => ({
        clusters: clustersOf(alike),
        objects: alike[0].objects,
        doubts: alike[0].doubts,
      })),
      problems: groupsOf(faults, ({ fault }) => fault.message).map((alike) => ({
        ...problemOf(bundle, alike[0].fault),
        clusters: clustersOf(alike),
      })),
      installed: outcomes.flatMap(({ clusters, installed }) =>
        installed ? { clusters, objects: installed } : [],
      ),
    };
  }

  private async outcomeOf({ before, after }: Upgrade): Promise<Outcome> {
    const [from, to] = await Promise.all([this.objectsOf(before), this.objectsOf(after)]);
    if (typeof to === "string")
      return typeof after === "object"
        ? this.failure(to, after)
        : { objects: null, doubts: [to], faults: [] };
    if (typeof from === "string")
      return {
        objects: null,
        doubts: [typeof before === "string" ? from : "what runs now does not render here"],
        faults: [],
        installed: to,
      };
    const sides = [before, after].filter((side) => typeof side === "object");
    const isRandom = typeof after === "object" && before && this.doubts.mayBeRandom(after);
    const again = isRandom ? await this.objectsOf(after, 2) : undefined;
    const keepsAll = !after && sides[0]?.options.keepResources === true;
    const objects = objectChanges(
      { before: from, after: to, again: typeof again === "object" ? again : undefined, keepsAll },
      this.showsValues,
    );
    const ofCrds =
      typeof after === "object" && typeof before !== "string" ? this.doubts.aboutCrds(before, after) : [];
    const doubts = [...new Set(sides.flatMap((side) => this.doubts.about(side))), ...ofCrds];
    return {
      objects,
      doubts,
      faults: [...warningsAbout(objects, from), ...(after ? warningsAboutKept(objects) : [])],
      installed: after ? to : undefined,
    };
  }

  /** Gives the reason, or the CLI's error, where there are none. */
  private async objectsOf(side: Upgrade["before"], round?: number): Promise<Objects | string> {
    if (typeof side !== "object") return side ?? NONE;
    const result = await this.cli.render(side, round);
    return "error" in result ? result.error : objectsOf(result.objects, side.options);
  }

  private failure(error: string, installation: Installation): Outcome {
    const { bundle } = installation;
    const explanation = explain(error, () => maskContextOf(installation));
    const { file, line } = placeOf(error, explanation, filesFor(bundle, installation.options));
    const doubt = this.doubts.behind(error, installation);
    const sentence = doubt
      ? `Cannot tell: it does not render here, but ${doubt}`
      : "It does not render, so the agent will install nothing";
    const place =
      file && !explanation.errors?.[0]?.parts.template ? [`in ${file}${line ? `:${line}` : ""}`] : [];
    const fault: Fault = {
      code: doubt ? "cannot-tell" : "render-failed",
      severity: doubt ? "warning" : "error",
      message: because(sentence, { ...explanation, reasons: [...place, ...(explanation.reasons ?? [])] }),
      evidence: { file: file ?? null, line: line ?? null },
      text: explanation.text,
    };
    return { objects: null, doubts: ["it does not render"], faults: [fault] };
  }
}

function maskContextOf({ bundle, options }: Installation): MaskContext {
  const { names, values } = inlineContextOf(bundle);
  const files = bundle.spec.resources ?? [];
  return {
    names: [...names, namesOf([...files.map(({ name }) => name), chartOf(bundle, options)?.name])],
    values: [...values, wordsOf(options.helm?.values)],
    messages: wordsOf(chartMessagesIn(files)),
  };
}

/** Helm names a template. For a plain manifest Fleet gives only the parser's words, so we look for the file. */
function placeOf(
  error: string,
  { errors }: Explanation,
  files: BundleResource[],
): { file?: string; line?: number } {
  const [template, at = /\bline (\d+)/.exec(error)?.[1]] = errors?.[0]?.parts.template?.split(":") ?? [];
  if (template) return { file: template, line: at ? Number(at) : undefined };
  for (const file of /yaml|json/i.test(error) ? files : []) {
    const isManifest = /\.(ya?ml|json)$/.test(file.name ?? "") && !/(^|\/)templates\//.test(file.name ?? "");
    const { suspicion, problem = suspicion } = isManifest ? yamlProblemIn(textOf(file)) : {};
    if (problem) return { file: file.name, line: Number(/at line (\d+)/.exec(problem)?.[1]) || undefined };
  }
  return {};
}
