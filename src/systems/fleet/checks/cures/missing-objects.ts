// These steps say what to do when something that the release needs is not on the cluster.

import type { Parts } from "#analysis/errors/record.ts";
import type { Step } from "#analysis/step.ts";
import { targetFrom, targetOf, targetsLabelled } from "#analysis/step-target.ts";
import { CONFIG_MAP, type Resource, SECRET } from "#kube/objects.ts";
import { lookSteps, onCluster } from "./downstream.ts";
import { helmSteps } from "./releases.ts";
import type { Troubled } from "./settings.ts";
import { addingStep, authorStep } from "./settings.ts";

/** The error gives only a name, so the deployment's `helm.valuesFrom` must give the namespace and the keys. */
export function missingSourceSteps(troubled: Troubled, resource: Resource, name: string = ""): Step[] {
  const { deployment, group } = troubled;
  const { kind } = resource;
  const own = group.bundle?.files?.ownSources?.find((source) => source.kind === kind && source.name === name);
  if (own) {
    const task = `Only this Bundle would create the missing object, in ${own.file}, and the agent reads helm.valuesFrom before it installs anything. Move that file into a separate Bundle, and name that one in this Bundle's dependsOn`;
    return [authorStep(troubled, task)];
  }
  const { valuesFrom = [], downloadsFiles } = deployment.install ?? {};
  const references = valuesFrom.filter(({ object }) => object.kind === kind && object.name === name);
  const [first] = references;
  if (!first && downloadsFiles && resource === SECRET)
    return lookSteps(
      deployment,
      { group: "", kind, name },
      "The agent reads this login on the management cluster, where Fleet copies it into the deployment's namespace. See where it exists:",
    ).map((step) => ({ ...step, context: undefined }));
  if (!first || references.some(({ object }) => object.namespace !== first.object.namespace))
    return lookSteps(
      deployment,
      { group: "", kind, name },
      "The error does not say in which namespace the object is missing. See where it exists:",
    );
  const files = [...new Set(references.map(({ key }) => `--from-file=${key}=VALUES_FILE`))];
  if (first.isCopied)
    return [
      {
        note: "Fleet copies that object from the management cluster. Check that it is there:",
        kubectl: ["get", targetOf(resource, { namespace: group.ref.namespace, name })],
      },
    ];
  const target = targetFrom({ group: "", ...first.object });
  return target
    ? [onCluster(deployment, "Create the object that helm.valuesFrom names:", ["create", target, ...files])]
    : [];
}

export function missingKeySteps(
  { deployment }: Troubled,
  { key, sourceType, sourceNamespace, source }: Parts,
): Step[] {
  const { kind } = sourceType === "secret" ? SECRET : CONFIG_MAP;
  const target = targetFrom({ group: "", kind, namespace: sourceNamespace, name: source });
  return target ? [onCluster(deployment, `Add the key ${key}:`, ["edit", target])] : [];
}

export function missingAccountSteps({ deployment }: Troubled, { accountNamespace, account }: Parts): Step[] {
  const parts = { group: "", kind: "ServiceAccount", name: account };
  const target = targetFrom({ ...parts, namespace: accountNamespace });
  return target
    ? [
        onCluster(deployment, "Create the ServiceAccount, and grant it the rights that the release needs:", [
          "create",
          target,
        ]),
      ]
    : lookSteps(
        deployment,
        parts,
        "The error does not say in which namespace the object is missing. See where it exists:",
      );
}

export function missingNamespaceSteps({ deployment }: Troubled, { missing }: Parts): Step[] {
  const target = targetFrom({ group: "", kind: "Namespace", namespace: "", name: missing });
  return target
    ? [onCluster(deployment, "Create the namespace, or add it to the Bundle:", ["create", target])]
    : [];
}

export function missingKindSteps(troubled: Troubled): Step[] {
  return [
    addingStep(
      troubled,
      "Deploy the Bundle with that CRD to this cluster. To make this Bundle wait for that one",
      {
        path: ["dependsOn"],
        entries: [{ name: "CRD_BUNDLE" }],
        hasOthers: Boolean(troubled.deployment.dependsOn?.length),
      },
    ),
  ];
}

export function noneDeployedSteps({ deployment }: Troubled, parts: Parts): Step[] {
  const { release } = deployment.install ?? {};
  if (!release || release.name !== parts.release)
    return helmSteps(deployment, "Read the release's history", ["history"]);
  // Only such revisions are chosen, so the command cannot take the record of a release that runs.
  const records = targetsLabelled(
    SECRET,
    release.namespace,
    `owner=helm,name=${release.name},status!=deployed`,
  );
  const note =
    "The release was uninstalled with --keep-history. Delete the history. No object is removed, and the agent installs afresh, with the install hooks:";
  return [onCluster(deployment, note, ["delete", records])];
}
