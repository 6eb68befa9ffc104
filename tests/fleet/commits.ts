import { seededRandom } from "../support/random.ts";

const SOUND = [
  "${ .ClusterName }",
  "${ .ClusterLabels.env | upper }",
  '${ if eq .ClusterLabels.env "prod" }3${ else }1${ end }',
  '${ get .ClusterLabels "zone" | default "none" }',
  "x${ range $k, $v := .ClusterValues }${ $k }${ end }",
  "global.fleet.clusterLabels.zone",
];
/** These fail for some clusters, or for all. */
const RISKY = [
  "${ .ClusterLabels.zone }",
  "${ .ClusterValues.db.port }",
  "${ toYaml .ClusterName }",
  "${ if }",
];

export function generatePair(seed: number) {
  const random = seededRandom(seed);
  const chance = (probability: number) => random() < probability;
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const maybe = (probability: number, value) => (chance(probability) ? value : undefined);

  const clusters = Array.from({ length: pick([2, 3, 4, 5]) }, (_, index) => ({
    name: `c${index}`,
    labels: { env: pick(["prod", "dev"]), zone: maybe(0.7, pick(["east", "west"])) },
    spec: { paused: maybe(0.08, true), templateValues: maybe(0.7, { db: { port: pick([5432, 6432]) } }) },
  }));
  const matcher = () =>
    pick([
      { clusterSelector: {} },
      { clusterSelector: { matchLabels: { env: pick(["prod", "dev"]) } } },
      {
        clusterSelector: { matchExpressions: [{ key: "zone", operator: pick(["Exists", "DoesNotExist"]) }] },
      },
      { clusterGroup: "east" },
      { clusterName: pick(clusters).name },
    ]);
  const value = (risk: number) => (chance(risk) ? pick(RISKY) : pick([1, 2, "a", true, [1], ...SOUND]));
  const values = (risk: number) => ({ [pick(["a", "b"])]: value(risk), db: maybe(0.5, { host: value(0) }) });
  const customization = (risk: number) => ({
    name: `custom-${Math.floor(random() * 1e6)}`,
    ...matcher(),
    ...(chance(0.2) ? { doNotDeploy: true } : { helm: { values: values(risk) } }),
  });
  const bundle = (risk: number) => ({
    file: "one",
    defaultNamespace: "apps",
    helm: { values: maybe(0.9, values(risk)), templateValues: maybe(0.2, { t: pick(SOUND.slice(0, 5)) }) },
    targetCustomizations: Array.from({ length: pick([0, 1, 2]) }, () => customization(risk)),
    paused: maybe(0.05, true),
  });
  // With no agent nothing gets ready, so these limits must hold nothing back.
  const strategy = () => ({
    maxUnavailable: "100%",
    maxUnavailablePartitions: "100%",
    partitions: [
      { name: "first", ...matcher() },
      { name: "second", ...matcher() },
    ],
  });

  const before = { web: bundle(0.02), ...maybe(0.4, { db: bundle(0) }) };
  const after = structuredClone(before);
  const { web } = after;
  const changes = [
    () => undefined,
    () => Object.assign(web, { file: "two" }),
    () => Object.assign(web.helm, { values: { ...web.helm.values, ...values(0) } }),
    () => Object.assign(web.helm, { values: values(0.8) }),
    () => Object.assign(web.helm, { templateValues: { t: pick([...SOUND.slice(0, 5), ...RISKY]) } }),
    () =>
      Object.assign(
        web.helm,
        pick([{ disablePreProcess: true }, { releaseName: "other" }, { atomic: true }]),
      ),
    () => web.targetCustomizations.unshift(customization(0.4)),
    () => web.targetCustomizations.reverse().pop(),
    () => Object.assign(web, { kustomize: { dir: "" } }),
    () =>
      Object.assign(web.helm, {
        values: { a: pick(['${ printf "x%cy" 127 }', '${ printf "x%cy" 155 }', "x\u0001y"]) },
      }),
    () => web.targetCustomizations.push({ name: "default", clusterGroup: "default", namespace: "own" }),
    () => Object.assign(web, { overrideTargets: [matcher()] }),
    () => Object.assign(web, { rolloutStrategy: strategy() }),
    () =>
      Object.assign(
        web,
        pick([{ labels: { tier: "gold" } }, { defaultNamespace: "other" }, { paused: !web.paused }]),
      ),
    () => Object.assign(after, { db: after.db ? undefined : bundle(0.1) }),
  ];
  for (let count = pick([1, 1, 2]); count > 0; count--) pick(changes)();

  const gitRepo = {
    labels: maybe(0.5, { team: "shop" }),
    spec: {
      targets: Array.from({ length: pick([1, 1, 2]) }, () =>
        chance(0.5) ? { clusterSelector: {} } : matcher(),
      ),
      targetNamespace: maybe(0.15, "forced"),
      serviceAccount: maybe(0.15, "deployer"),
      keepResources: maybe(0.15, true),
      correctDrift: maybe(0.15, { enabled: true }),
    },
  };
  return { clusters, gitRepo, before: filesOf(before), after: filesOf(after) };
}

function filesOf(bundles) {
  const present = Object.entries(bundles).filter(([, bundle]) => bundle);
  return Object.fromEntries(
    present.flatMap(([name, { file, ...fleetYaml }]) => [
      [`${name}/fleet.yaml`, JSON.stringify(fleetYaml)],
      [
        `${name}/cm.yaml`,
        `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  file: ${file}\n`,
      ],
    ]),
  );
}
