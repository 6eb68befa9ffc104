import type { RequestOptions } from "node:https";
import type { Clock } from "#support/clock.ts";
import { SECOND } from "#support/duration.ts";
import type { AgentPool } from "./agents.ts";
import type { CredentialSource } from "./credentials.ts";

/** Long enough that a cancelled login fails a run's other requests, instead of prompting for each. */
const FAILURE_LASTS_MS: number = 5 * SECOND;

type Attempt = { result: Promise<RequestOptions>; options?: RequestOptions; expiresAt: number };

/** Holds the current credentials. However many requests ask, only one fetch runs at a time. */
export class Login {
  private current?: Attempt;

  constructor(
    private readonly source: CredentialSource,
    private readonly agents: AgentPool,
    private readonly clock: Clock,
  ) {}

  options(): Promise<RequestOptions> {
    if (!this.current || this.clock.now() >= this.current.expiresAt) this.current = this.attempt();
    return this.current.result;
  }

  /** `options` must be the object that `options()` gave: a late 401 then cannot drop newer credentials. */
  refused(options: RequestOptions): boolean {
    if (this.source.renewable && this.current?.options === options) this.current = undefined;
    return this.source.renewable;
  }

  private attempt(): Attempt {
    const fetch = async (): Promise<RequestOptions> => {
      const credentials = await this.source.fetch();
      attempt.options = await this.agents.optionsFor(credentials);
      attempt.expiresAt = credentials.expiresAt ?? Infinity;
      return attempt.options;
    };
    const fail = (error: unknown): never => {
      attempt.expiresAt = this.clock.now() + FAILURE_LASTS_MS;
      throw error;
    };
    const attempt: Attempt = { result: fetch().catch(fail), expiresAt: Infinity };
    return attempt;
  }
}
