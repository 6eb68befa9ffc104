// Tests each BundleDeployment's values against its deploymentID, and looks for the right ones if they fail.

import { Sensitive } from "#analysis/sensitive.ts";
import type { Secret } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { REGENERATE_MARKER, splitId } from "../../api/names.ts";
import type { Bundle, BundleDeployment, Options } from "../../api/shapes.ts";
import {
  encodingsOf,
  hasNamespaceMaps,
  hasOnlyKnownOptions,
  type OptionsEncodings,
} from "../../model/options-hash.ts";
import { type EncodedValues, encodeValues } from "../../model/values-hash.ts";
import type { OptionsSecret } from "../../sources/management.ts";
import { OPTIONS_SECRETS } from "../../sources/management.ts";
import { lackingSecretFacts, secretFacts } from "../object-facts.ts";
import type { Proof, SecretFacts, ValuesFacts } from "../types.ts";
import type { CandidatePool, Guess } from "./candidates.ts";

/** A BundleDeployment with its options Secret, or with what is known of the lack of one. */
export type Pair = { deployment: BundleDeployment; secret: OptionsSecret | "absent" | "unread" };

export type AssessorInput = {
  store: Store;
  bundle: Bundle | undefined;
  pairs: Pair[];
  pool: CandidatePool;
  /** We have the field table of the running Fleet release. */
  isKnownRelease: boolean;
};

/** Objects never change in place, so a proof holds for as long as both are the same objects. */
const assessed: WeakMap<BundleDeployment, { secret: Pair["secret"]; facts: ValuesFacts }> = new WeakMap();

/** Assesses one Bundle's deployments together: one that matches shows that we encode their options as Fleet does. */
export class Assessor {
  private siblings: { byOptionsHash: Map<string, EncodedValues>; provenOptions: Set<string> } | undefined;

  constructor(private readonly input: AssessorInput) {}

  assess(pair: Pair): ValuesFacts {
    const earlier = assessed.get(pair.deployment);
    if (earlier?.secret === pair.secret) return earlier.facts;
    const facts = this.assessAfresh(pair);
    if (facts.source) assessed.set(pair.deployment, { secret: pair.secret, facts });
    return facts;
  }

  private assessAfresh(pair: Pair): ValuesFacts {
    const { deployment } = pair;
    const { valuesHash: recordedHash, deploymentID: id, options } = deployment.spec;
    const secret = typeof pair.secret === "object" ? pair.secret : undefined;
    const live = liveValuesOf(pair);
    const isRight = isPromoted(deployment) && live !== undefined && this.proves(options, live, id);
    const found: Guess | undefined = isRight ? { source: "live", encoded: live } : this.findLive(pair);
    const proven = found && {
      values: found.encoded,
      stagedValues: this.findStaged(deployment, found.encoded),
    };
    return {
      recordedHash,
      secret: this.secretFactsOf(pair),
      hasLiveValues: Boolean(live),
      lacksStagedValues: recordedHash && secret?.data?.values && !secret.data.stagedValues ? true : undefined,
      proof: isRight ? "proven" : this.proofWithout(pair, found),
      optionsHash:
        isRight || !id || live === undefined ? undefined : this.encodingsOf(options).newestHash(live),
      source: found?.source,
      sensitive: new Sensitive({ deployment, secret, proven }),
    };
  }

  private secretFactsOf({ deployment, secret }: Pair): SecretFacts {
    if (typeof secret !== "object") return lackingSecretFacts(this.input.store, OPTIONS_SECRETS, secret);
    return secretFacts(secret, secret.hash, deployment);
  }

  private findLive({ deployment, secret }: Pair): Guess | undefined {
    const { valuesHash, deploymentID, options } = deployment.spec;
    if (valuesHash && secret === "unread") return undefined;
    // Nothing can be installed until Fleet promotes, which it does with values of its own rendering.
    return isPromoted(deployment)
      ? this.search(deployment, options, deploymentID)
      : { source: "none", encoded: "" };
  }

  /** Fleet stages again before it promotes, so the live values are a safe stand-in. */
  private findStaged(deployment: BundleDeployment, live: EncodedValues): EncodedValues {
    const { deploymentID, stagedDeploymentID, stagedOptions } = deployment.spec;
    if (!stagedDeploymentID || stagedDeploymentID === deploymentID) return live;
    return this.search(deployment, stagedOptions, stagedDeploymentID)?.encoded ?? live;
  }

  private search(deployment: BundleDeployment, options: Options, id: string = ""): Guess | undefined {
    const ofSibling = (): EncodedValues | undefined =>
      this.provenSiblings().byOptionsHash.get(splitId(id).optionsHash);
    return this.input.pool
      .guessesFor(deployment, options, ofSibling)
      .find(({ encoded }) => this.proves(options, encoded, id));
  }

  private proofWithout(pair: Pair, found: Guess | undefined): Proof {
    const { deploymentID, valuesHash, options } = pair.deployment.spec;
    if (!isPromoted(pair.deployment)) return deploymentID ? "regenerating" : "unpromoted";
    if (liveValuesOf(pair) === undefined) return "unread";
    // Fleet before valuesHash keeps values inline, where they cannot drift from anything.
    if (!valuesHash && liveValuesOf(pair)) return "unproven";
    if (found) return "refuted";
    if (pair.deployment.metadata.isInexact) return "unproven";
    const isEncodingRight =
      !hasNamespaceMaps(options) &&
      (this.provenSiblings().provenOptions.has(JSON.stringify(options)) ||
        (this.input.isKnownRelease && hasOnlyKnownOptions(options)));
    return isEncodingRight ? "refuted" : "unproven";
  }

  private provenSiblings(): { byOptionsHash: Map<string, EncodedValues>; provenOptions: Set<string> } {
    if (this.siblings) return this.siblings;
    this.siblings = { byOptionsHash: new Map(), provenOptions: new Set() };
    for (const pair of this.input.pairs) {
      const { deploymentID, options } = pair.deployment.spec;
      const live = liveValuesOf(pair);
      if (!deploymentID || live === undefined || !this.proves(options, live, deploymentID)) continue;
      this.siblings.byOptionsHash.set(splitId(deploymentID).optionsHash, live);
      this.siblings.provenOptions.add(JSON.stringify(options));
    }
    return this.siblings;
  }

  private proves(options: Options, encoded: EncodedValues, id: string = ""): boolean {
    return this.encodingsOf(options).proves(encoded, splitId(id).optionsHash);
  }

  private encodingsOf(options: Options): OptionsEncodings {
    return encodingsOf(options, this.input.bundle?.spec);
  }
}

function isPromoted({ spec: { deploymentID } }: BundleDeployment): boolean {
  return Boolean(deploymentID) && !deploymentID?.startsWith(`${REGENERATE_MARKER}:`);
}

/** The values that the agent would install. Without a hash it ignores the Secret. */
function liveValuesOf({ deployment, secret }: Pair): EncodedValues | undefined {
  const { valuesHash, options } = deployment.spec;
  if (valuesHash && typeof secret !== "object") return undefined;
  return (valuesHash && (secret as Secret).data?.values) || encodeValues(options.helm?.values);
}
