// Where the CLI's rendering can differ from the agent's, which has a cluster to ask.

import { posix } from "node:path";
import { CHANGING_FUNCTIONS } from "#gotemplate/sprig/index.ts";
import { textOf } from "#systems/fleet/api/files.ts";
import type { BundleResource } from "#systems/fleet/api/shapes.ts";
import { chartOf, filesFor } from "../charts.ts";
import type { Installation } from "./fleet-cli.ts";

type Source = { doubt: string; pattern: RegExp };

const IN_TEMPLATES: Source[] = [
  { doubt: "the chart calls lookup, which finds nothing here", pattern: /\{\{[^}]{0,500}\blookup\s/ },
  {
    doubt: "the chart asks for the cluster's version or API versions, which are assumed here",
    pattern: /\.Capabilities\b/,
  },
  {
    doubt: "the chart tells an upgrade from an install, and this renders an install",
    pattern: /\.Release\.(IsUpgrade|IsInstall|Revision)\b/,
  },
];
const VALUES_FROM = "the values of helm.valuesFrom are on the cluster, and are left out here";
const RANDOM = new RegExp(`\\{\\{[^}]{0,500}\\b(${CHANGING_FUNCTIONS.join("|")})\\b`);

type Templates = { name: string; text: string }[];

export class Doubts {
  private readonly templates: WeakMap<BundleResource, Templates> = new WeakMap();
  private readonly otherRelease: string | undefined;

  constructor(ofCli: string | undefined, ofController: string | undefined) {
    const [own, running] = [ofCli, ofController].map((release) => /^v?(\d+\.\d+)\./.exec(release ?? "")?.[1]);
    this.otherRelease =
      own && running && own !== running
        ? `Fleet's CLI is ${ofCli}, and the cluster runs ${ofController}`
        : undefined;
  }

  about(installation: Installation): string[] {
    return [
      ...this.within(this.templatesOf(installation), installation),
      ...(this.otherRelease ? [this.otherRelease] : []),
    ];
  }

  /** The CLI leaves them out, and a change to them looks as if it would reach the cluster. */
  aboutCrds(before: Installation | undefined, after: Installation): string[] {
    if (Bun.deepEquals(before ? crdsOf(before) : [], crdsOf(after))) return [];
    return before
      ? ["the chart's crds/ change, and Helm applies those only at a first install"]
      : ["the chart's crds/ are installed too, and are not shown"];
  }

  mayBeRandom(installation: Installation): boolean {
    return this.templatesOf(installation).some(({ text }) => RANDOM.test(text));
  }

  /** Why the agent may not meet this error. Nothing on a cluster cures a template that does not parse. */
  behind(error: string, installation: Installation): string | undefined {
    if (error.includes("chart requires kubeVersion")) return "the cluster's version is assumed here";
    if (/function "[^"]*" not defined|meet the specifications/.test(error) && this.otherRelease)
      return this.otherRelease;
    if (/parse error at|kustom/i.test(error) || !/templates\/|meet the specifications/.test(error))
      return undefined;
    const named = this.templatesOf(installation).filter(({ name }) =>
      error.includes(`/${posix.basename(name)}`),
    );
    return this.within(named, installation)[0];
  }

  private within(templates: Templates, { options }: Installation): string[] {
    const found = IN_TEMPLATES.filter(({ pattern }) => templates.some(({ text }) => pattern.test(text)));
    return [...(options.helm?.valuesFrom?.length ? [VALUES_FROM] : []), ...found.map(({ doubt }) => doubt)];
  }

  private templatesOf({ bundle, options }: Installation): Templates {
    return filesFor(bundle, options).flatMap((file) =>
      this.templates.getOrInsertComputed(file, () =>
        /(^|\/)templates\//.test(file.name ?? "") ? [{ name: file.name ?? "", text: textOf(file) }] : [],
      ),
    );
  }
}

function crdsOf({ bundle, options }: Installation): string[] {
  const files = chartOf(bundle, options) ? filesFor(bundle, options) : [];
  return files
    .filter(({ name = "" }) => /(^|\/)crds\//.test(name) && !/(^|\/)templates\//.test(name))
    .map(textOf);
}
