// Where the CLI's rendering can differ from the agent's, which has a cluster to ask.

import { posix } from "node:path";
import { CHANGING_FUNCTIONS } from "#gotemplate/sprig/index.ts";
import { textOf } from "#systems/fleet/api/files.ts";
import type { BundleResource } from "#systems/fleet/api/shapes.ts";
import { chartOf, crdFilesOf, filesFor } from "../charts.ts";
import { ASSUMED_VERSION, isTemplate } from "./capabilities.ts";
import type { Installation } from "./types.ts";

/** One that `isAssumed` ends once the cluster has been asked for its capabilities. */
type Source = { doubt: string; pattern: RegExp; isAssumed?: boolean };

export const LOOKUP: RegExp = /\{\{[^}]{0,500}\blookup\s/;
const IN_TEMPLATES: Source[] = [
  { doubt: "the chart calls lookup, which finds nothing here", pattern: LOOKUP },
  {
    doubt: `the chart asks for the cluster's version or API versions, and Kubernetes ${ASSUMED_VERSION} is assumed here`,
    pattern: /\.Capabilities\b/,
    isAssumed: true,
  },
  {
    doubt: "the chart tells an upgrade from an install, and this renders an install",
    pattern: /\.Release\.(IsUpgrade|IsInstall|Revision)\b/,
  },
  { doubt: "the chart resolves a host name, which is not done here", pattern: /\bgetHostByName\b/ },
];
const VALUES_FROM = "the values of helm.valuesFrom are on the cluster, and are left out here";
const RANDOM = new RegExp(`\\{\\{[^}]{0,500}\\b(${CHANGING_FUNCTIONS.join("|")})\\b`);
/** Such a constraint is met by every cluster that a supported Fleet runs on. */
const ANY_CURRENT_VERSION = /^\s*(?:>=?|\^)\s*v?1\.(?:1?\d|2[0-4])(?:\.[\w.-]+)?(?:-\w+)?\s*$/;

export type Template = { name: string; text: string };

export class Doubts {
  private readonly templates: WeakMap<BundleResource, Template[]> = new WeakMap();
  private readonly otherRelease: string | undefined;

  constructor(ofCli: string | undefined, ofController: string | undefined) {
    const [own, running] = [ofCli, ofController].map((release) => /^v?(\d+\.\d+)\./.exec(release ?? "")?.[1]);
    this.otherRelease =
      own && running && own !== running
        ? `Fleet's CLI is ${ofCli}, and the cluster runs ${ofController}`
        : undefined;
  }

  /** Where the last commit's rendering gives the objects that run, only a template that changes can raise a doubt. */
  about(before: Installation | undefined, after: Installation | undefined, isVerified: boolean): string[] {
    const side = after ?? before;
    if (!side) return [];
    const known = new Set(isVerified && before ? this.templatesOf(before).map(({ text }) => text) : []);
    const changed = this.templatesOf(side).filter(({ text }) => !known.has(text));
    return [
      ...this.within(changed, side),
      ...(after ? [...aboutVersion(before, after), ...aboutCrds(before, after)] : []),
      ...(this.otherRelease ? [this.otherRelease] : []),
    ];
  }

  mayHideObjects(installation: Installation): boolean {
    return this.within(this.templatesOf(installation), installation).length > 0;
  }

  mayBeRandom(installation: Installation): boolean {
    return this.templatesOf(installation).some(({ text }) => RANDOM.test(text));
  }

  /** Why the agent may not meet this error. Nothing on a cluster cures a template that does not parse. */
  behind(error: string, installation: Installation): string | undefined {
    if (/function "[^"]*" not defined|meet the specifications/.test(error) && this.otherRelease)
      return this.otherRelease;
    if (/parse error at|kustom/i.test(error) || !/templates\/|meet the specifications/.test(error))
      return undefined;
    const named = this.templatesOf(installation).filter(({ name }) =>
      error.includes(`/${posix.basename(name)}`),
    );
    // What was assumed of the cluster is tried out instead, by rendering again.
    return this.within(named, { ...installation, capabilities: { apis: [], isComplete: true } })[0];
  }

  templatesOf({ bundle, options }: Installation): Template[] {
    return filesFor(bundle, options).flatMap((file) =>
      this.templates.getOrInsertComputed(file, () =>
        isTemplate(file) ? [{ name: file.name ?? "", text: textOf(file) }] : [],
      ),
    );
  }

  private within(templates: Template[], { options, capabilities }: Installation): string[] {
    const found = IN_TEMPLATES.filter(
      ({ pattern, isAssumed }) =>
        !(isAssumed && capabilities?.isComplete) && templates.some(({ text }) => pattern.test(text)),
    );
    return [...(options.helm?.valuesFrom?.length ? [VALUES_FROM] : []), ...found.map(({ doubt }) => doubt)];
  }
}

/** A constraint that the running chart has too is met already. */
function aboutVersion(before: Installation | undefined, after: Installation): string[] {
  const [from, to] = [before, after].map((side) => side && chartOf(side.bundle, side.options)?.kubeVersion);
  return to && to !== from && !after.capabilities?.isComplete && !ANY_CURRENT_VERSION.test(to)
    ? [`the chart's kubeVersion is ${to}, and Kubernetes ${ASSUMED_VERSION} is assumed here`]
    : [];
}

/** The CLI leaves them out, and a change to them looks as if it would reach the cluster. */
function aboutCrds(before: Installation | undefined, after: Installation): string[] {
  const [from, to] = [before, after].map((side) =>
    side ? crdFilesOf(side.bundle, side.options).map(textOf) : [],
  );
  if (Bun.deepEquals(from, to)) return [];
  return before
    ? ["the chart's crds/ change, and Helm applies those only at a first install"]
    : ["the chart's crds/ are installed too, and are not shown"];
}
