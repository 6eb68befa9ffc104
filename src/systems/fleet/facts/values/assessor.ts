// Tests each BundleDeployment's values against its deploymentID, and looks for the right ones if they fail.
import { Sealed } from "#analysis/sensitive.ts";
import type { Secret } from "#kube/objects.ts";
import {
  type Bundle,
  type BundleDeployment,
  type Options,
  REGENERATE_MARKER,
  splitId,
} from "../../objects.ts";
import { secretFacts } from "../object-facts.ts";
import type { Proof, SecretFacts, ValuesFacts } from "../types.ts";
import type { Candidate, CandidatePool } from "./candidates.ts";
import { encodingsOf, hasNamespaceMaps, hasOnlyKnownOptions, type OptionsEncodings } from "./options-hash.ts";
import { type Half, halvesOf, hashHalves, toHalf } from "./values-hash.ts";

/** A BundleDeployment with its options Secret, or with what is known of the lack of one. */
export type Pair = { deployment: BundleDeployment; secret: Secret | "absent" | "unread" };

export type Kin = {
  bundle: Bundle | undefined;
  pairs: Pair[];
  pool: CandidatePool;
  /** We have the field table of the running Fleet release. */
  isKnownRelease: boolean;
};

/** Objects never change in place, so a proof holds for as long as both are the same objects. */
const settled: WeakMap<BundleDeployment, { secret: Pair["secret"]; facts: ValuesFacts }> = new WeakMap();

/** Assesses the deployments of one Bundle, which lend each other values and confidence. */
export class Assessor {
  private siblings: { twins: Map<string, Half>; provenOptions: Set<string> } | undefined;

  constructor(private readonly kin: Kin) {}

  assess(pair: Pair): ValuesFacts {
    const earlier = settled.get(pair.deployment);
    if (earlier?.secret === pair.secret) return earlier.facts;
    const facts = this.examine(pair);
    if (facts.source) settled.set(pair.deployment, { secret: pair.secret, facts });
    return facts;
  }

  private examine(pair: Pair): ValuesFacts {
    const { deployment } = pair;
    const { valuesHash: recordedHash, deploymentID: id, options } = deployment.spec;
    const secret = typeof pair.secret === "object" ? pair.secret : undefined;
    const live = liveHalf(pair);
    const isRight = isPromoted(deployment) && live !== undefined && this.proves(options, live, id);
    const found: Candidate | undefined = isRight ? { source: "live", half: live } : this.findLive(pair);
    const proven = found && { values: found.half, stagedValues: this.findStaged(deployment, found.half) };
    return {
      recordedHash,
      secret: this.secretFactsOf(pair),
      hasLiveValues: Boolean(live),
      lacksStagedValues: recordedHash && secret?.data?.values && !secret.data.stagedValues ? true : undefined,
      proof: isRight ? "proven" : this.verdictAgainst(pair, found),
      optionsHash:
        isRight || !id || live === undefined ? undefined : this.encodingsOf(options).newestHash(live),
      source: found?.source,
      sealed: new Sealed({ deployment, secret, proven }),
    };
  }

  private secretFactsOf({ deployment, secret }: Pair): SecretFacts {
    if (typeof secret !== "object") return { state: secret };
    const { valuesHash } = deployment.spec;
    const hash = hashHalves(halvesOf(secret.data));
    // One string serves for both where they are equal, as they are 25,000 times.
    return secretFacts(secret, hash === valuesHash ? valuesHash : hash, deployment);
  }

  private findLive({ deployment, secret }: Pair): Candidate | undefined {
    const { valuesHash, deploymentID, options } = deployment.spec;
    if (valuesHash && secret === "unread") return undefined;
    // Nothing can be installed until Fleet promotes, which it does with values of its own rendering.
    return isPromoted(deployment)
      ? this.search(deployment, options, deploymentID)
      : { source: "none", half: "" };
  }

  /** Fleet stages again before it promotes, so the live half is a safe stand-in. */
  private findStaged(deployment: BundleDeployment, live: Half): Half {
    const { deploymentID, stagedDeploymentID, stagedOptions } = deployment.spec;
    if (!stagedDeploymentID || stagedDeploymentID === deploymentID) return live;
    return this.search(deployment, stagedOptions, stagedDeploymentID)?.half ?? live;
  }

  private search(deployment: BundleDeployment, options: Options, id: string = ""): Candidate | undefined {
    const twin = (): Half | undefined => this.provenSiblings().twins.get(splitId(id).optionsHash);
    return this.kin.pool
      .guessesFor(deployment, options, twin)
      .find(({ half }) => this.proves(options, half, id));
  }

  private verdictAgainst(pair: Pair, found: Candidate | undefined): Proof {
    const { deploymentID, valuesHash, options } = pair.deployment.spec;
    if (!isPromoted(pair.deployment)) return deploymentID ? "regenerating" : "unpromoted";
    if (liveHalf(pair) === undefined) return "unread";
    // Fleet before valuesHash keeps values inline, where they cannot drift from anything.
    if (!valuesHash && liveHalf(pair)) return "unproven";
    if (found) return "refuted";
    const isEncodingRight =
      !hasNamespaceMaps(options) &&
      (this.provenSiblings().provenOptions.has(JSON.stringify(options)) ||
        (this.kin.isKnownRelease && hasOnlyKnownOptions(options)));
    return isEncodingRight ? "refuted" : "unproven";
  }

  private provenSiblings(): { twins: Map<string, Half>; provenOptions: Set<string> } {
    if (this.siblings) return this.siblings;
    this.siblings = { twins: new Map(), provenOptions: new Set() };
    for (const pair of this.kin.pairs) {
      const { deploymentID, options } = pair.deployment.spec;
      const live = liveHalf(pair);
      if (!deploymentID || live === undefined || !this.proves(options, live, deploymentID)) continue;
      this.siblings.twins.set(splitId(deploymentID).optionsHash, live);
      this.siblings.provenOptions.add(JSON.stringify(options));
    }
    return this.siblings;
  }

  private proves(options: Options, half: Half, id: string = ""): boolean {
    return this.encodingsOf(options).proves(half, splitId(id).optionsHash);
  }

  private encodingsOf(options: Options): OptionsEncodings {
    return encodingsOf(options, this.kin.bundle?.spec);
  }
}

function isPromoted({ spec: { deploymentID } }: BundleDeployment): boolean {
  return Boolean(deploymentID) && !deploymentID?.startsWith(`${REGENERATE_MARKER}:`);
}

/** The values that the agent would install. Without a hash it ignores the Secret. */
function liveHalf({ deployment, secret }: Pair): Half | undefined {
  const { valuesHash, options } = deployment.spec;
  if (valuesHash && typeof secret !== "object") return undefined;
  return (valuesHash && (secret as Secret).data?.values) || toHalf(options.helm?.values);
}
