import type { CatalogueEntry } from "#analysis/finding.ts";
import { CATALOGUE, OPT_INS } from "#systems/index.ts";

const wrap = (text: string): string => Bun.wrapAnsi(text, 110);
const item = (text: string): string => `- ${Bun.wrapAnsi(text, 108).replaceAll("\n", "\n  ")}`;

const withMark = (cure: string, untested?: string): string =>
  untested ? `${cure} **Not run:** ${untested}` : cure;

function section({
  code,
  summary,
  severity,
  object,
  details,
  repair,
  untested,
  causes = {},
}: CatalogueEntry): string[] {
  const traits = [
    `**Severity:** ${severity}`,
    `**Object:** ${object}`,
    `**Cure:** ${withMark(repair, untested)}`,
  ];
  const ofCauses = Object.entries(causes).flatMap(([name, cause]) => [
    `### ${name}`,
    wrap(cause.summary),
    [
      ...(cause.object === object ? [] : [`**Object:** ${cause.object}`]),
      `**Cure:** ${withMark(cause.cure, cause.untested)}`,
    ]
      .map(item)
      .join("\n"),
  ]);
  return [`## ${code}`, wrap(summary), wrap(details), traits.map(item).join("\n"), ...ofCauses];
}

const INTRODUCTION = `# Findings

Each fault that \`diagnose\` reports has a code, and many codes have several causes. The finding prints the steps
for your case. This page says what each code and each cause means, and what cures it.

\`\`\`text
ERROR  rollout-stalled  Cluster edge-58
  Why       The cluster's agent has not checked in for 8d.
\`\`\`

Here the code is [\`rollout-stalled\`](#rollout-stalled), and the cause is \`agent-offline\`. \`status\` shows the
cause, and so does \`diagnose -o wide\`. You can read each entry of this page in the terminal too:

\`\`\`sh
kubectl fleetdoctor explain rollout-stalled
kubectl fleetdoctor explain agent-offline
\`\`\`

The entries use these words:

- A **cure** is the way out of a fault. A **repair** is a write that \`heal\` makes for you.
- A **deployment** is Fleet's BundleDeployment: one Bundle on one cluster. [Concepts](concepts.md) explains its
  values and its hashes.
- **--stuck-after** is how long a wait may last before it is a fault. The default is 5 minutes.
- **Not run** marks a cure that no test has followed beside the real controller. A test has followed each of the others.`;

export function findingsPage(): string {
  const blocks = [
    INTRODUCTION,
    "## All codes",
    CATALOGUE.map(({ code, summary }) => item(`[\`${code}\`](#${code}): ${summary}`)).join("\n"),
    "## Repairs that need --allow",
    "`heal` makes these repairs only if `--allow` names them, as in `heal --allow redeploy`:",
    Object.entries(OPT_INS)
      .map(([action, risk]) => item(`\`${action}\`: ${risk}`))
      .join("\n"),
    ...CATALOGUE.flatMap(section),
    "`npm run docs` generates this page from the catalogue that `explain` prints.",
  ];
  return `${blocks.join("\n\n")}\n`;
}
