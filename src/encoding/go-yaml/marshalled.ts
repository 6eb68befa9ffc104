import { nestsDeeperThan } from "../json.ts";
import { MAX_NESTING } from "../json-splitter.ts";
import { parseYaml } from "../yaml.ts";

const LONG_INTEGER = / -?\d{16,}$/m;

/**
 * Reads one document that Go has written, such as the output of Fleet's CLI. Go quotes every string that a version of
 * YAML could take for something else, so the runtime's own parser can read it, and takes a fifth of the time. That
 * parser would round an integer above 2^53.
 */
export function parseMarshalled(text: string): unknown {
  const value = LONG_INTEGER.test(text) ? parseYaml(text) : Bun.YAML.parse(text);
  if (nestsDeeperThan(MAX_NESTING, value))
    throw new SyntaxError(`it nests deeper than ${MAX_NESTING} levels`);
  return value;
}
