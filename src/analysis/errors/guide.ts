// `explain` and docs/errors.md say here what each error means, and what usually cures it.
// A finding prints more exact steps, because it has the names that the error gives.

import type { ErrorName } from "./catalogue.ts";

type Guide = [meaning: string, cure: string];

const CORRECT_FIELD = "Correct the field that the error names.";
const CORRECT_TEMPLATE = "Correct the template, or the values that it reads.";
const SEE_PODS = "Run `diagnose --downstream`, which follows the workload to its Pods.";
const REACH =
  "Correct the address. If it is right, repair the network, the DNS or the proxy on the way to it.";

export const ERROR_GUIDE: Record<ErrorName, Guide> = {
  state: [
    "Fleet's summary says that a Bundle or a cluster is in a state other than Ready.",
    "Run `diagnose` on that Bundle or cluster.",
  ],
  resource: ["Fleet's summary names an object that is not ready or was modified.", SEE_PODS],
  "hash-mismatch": ["An options Secret does not fit its deployment's hash.", "Run `heal` on the Bundle."],
  "options-secret-missing": ["A deployment's options Secret is missing.", "Run `heal` on the Bundle."],
  dependency: [
    "A Bundle that this one depends on is missing or not ready.",
    "Correct dependsOn, or cure the other Bundle first.",
  ],
  "content-missing": ["The Content object with the Bundle's files is missing.", "Run `heal` on the Bundle."],
  "content-checksum": [
    "The agent computes another checksum for the Bundle's files than the controller did.",
    "Install an agent of the same release as the controller.",
  ],
  "cluster-scoped": [
    "The release has a cluster-scoped object, which `targetNamespace` or `namespace` forbids.",
    "Use `defaultNamespace` instead. If the fixed namespace is there to confine a tenant, deploy the object from elsewhere.",
  ],
  "namespace-labels-forbidden": [
    "The Bundle's ServiceAccount may not set the labels or annotations of its namespace.",
    "Allow the account to get and update that one namespace.",
  ],
  "source-key-missing": [
    "A Secret or a ConfigMap that `helm.valuesFrom` names lacks the key.",
    "Add the key.",
  ],
  "fleet-policy": [
    "The workspace's Policy or GitRepoRestriction does not allow a setting.",
    "Change the setting to a value that is allowed.",
  ],
  "no-resources": [
    "The GitRepo's paths hold nothing to deploy.",
    "Correct `spec.paths`. Fleet uninstalls the Bundles of any path that you leave out.",
  ],
  "cluster-key-missing": [
    "A template in the values reads a label or a value that a cluster does not have.",
    "Give the cluster that key, or correct the template.",
  ],
  "key-missing": ["A template reads a key that is not set.", CORRECT_TEMPLATE],
  "function-missing": [
    "A template calls a function that does not exist. Often the name is a variable of the application.",
    "Correct the template. Escape the application's variables, or set `helm.disablePreProcess`.",
  ],
  "no-server-given": [
    "Fleet's agent was given no address of a server.",
    "Set `apiServerURL` in Fleet's settings, or `server-url` in Rancher's.",
  ],
  lock: [
    "An earlier Helm operation never finished, and still locks the release.",
    "Run `helm rollback` to the revision whose status is deployed. For a release of Fleet, give Helm 4 `--server-side=false`.",
  ],
  "none-deployed": [
    "The release has a history, but no deployed revision.",
    "Read `helm history`. If the release was uninstalled with `--keep-history`, delete that history.",
  ],
  "not-owned": [
    "An object of the release exists already, and belongs to something else.",
    "Set `takeOwnership` if the release should own the object. Otherwise rename one of the two.",
  ],
  "kind-missing": [
    "The cluster does not know the kind of an object, because its CRD is missing.",
    "Install the Bundle, the chart or the Package that has the CRD.",
  ],
  "cluster-unreachable": [
    "Helm gets no answer from the cluster's API server.",
    "Check that the API server is healthy.",
  ],
  "hook-timeout": [
    "A Helm hook did not finish in time.",
    "Read the log of the hook's Job. If it only needs longer, raise `helm.timeoutSeconds`.",
  ],
  "hook-failed": ["A Helm hook failed.", "Read the log of the hook's Job, and correct what it reports."],
  "wait-timeout": [
    "An object did not get ready while Helm waited for it.",
    "See why the object is not ready. If it only needs longer, raise `helm.timeoutSeconds`.",
  ],
  conflict: [
    "Someone else has changed a field that the release sets.",
    "Run `helm rollback --server-side=false`, which gives the field back to the release.",
  ],
  immutable: [
    "The change touches a field that cannot be changed once the object exists.",
    "Revert the commit. If the change must stay and the object holds no data, delete the object, so that it is made again.",
  ],
  "unknown-field": ["An object has a field that its kind does not have.", CORRECT_FIELD],
  "wrong-type": ["A field has the wrong type, such as a number in place of a string.", CORRECT_FIELD],
  "invalid-field": ["The API server refuses the value of a field.", CORRECT_FIELD],
  "too-large": [
    "The Bundle or its release is larger than about 1 MiB.",
    "Split the Bundle, or list the files that it does not need in a `.fleetignore`.",
  ],
  "webhook-down": ["An admission webhook does not answer.", "Start the Pods behind the webhook's Service."],
  "webhook-denied": [
    "An admission webhook denies an object.",
    "Change the object to fit the policy, or ask the policy's owner for an exception.",
  ],
  "admission-policy": [
    "A ValidatingAdmissionPolicy denies an object.",
    "Change the object to fit the policy, or ask the policy's owner for an exception.",
  ],
  "pod-security": [
    "A Pod violates the Pod Security level of its namespace.",
    "Give the Pod a `securityContext` that the level allows.",
  ],
  quota: ["A ResourceQuota is used up.", "Raise the quota, or ask for less."],
  forbidden: [
    "The ServiceAccount that installs the release lacks a right.",
    "Grant that right, if everyone who can commit to the Bundle may have it.",
  ],
  "secret-missing": ["A Secret that the release needs does not exist.", "Create the Secret."],
  "configmap-missing": ["A ConfigMap that the release needs does not exist.", "Create the ConfigMap."],
  "account-missing": [
    "The ServiceAccount does not exist.",
    "Create the ServiceAccount, and grant it the rights that it needs.",
  ],
  "namespace-missing": [
    "A namespace does not exist.",
    "Create the namespace. For a HelmChart's own namespace, set `createNamespace`.",
  ],
  "namespace-terminating": [
    "A namespace is being deleted, so nothing can be installed in it.",
    "Describe the namespace. Its conditions say what holds the deletion up.",
  ],
  "nil-pointer": [
    "A template reads a key below another key that is not set.",
    "Set that key in the values, or change the template so that it works without it.",
  ],
  "chart-fails": [
    "The chart stops with a message of its own, from `fail` or `required`.",
    "Read that message with `--show-messages`, and correct the values.",
  ],
  "values-schema": ["The values do not fit the chart's schema.", "Correct the values that the error names."],
  kustomization: ["Kustomize cannot read the Bundle's kustomization.", "Correct `kustomization.yaml`."],
  "yaml-syntax": [
    "A file, or what a template makes of it, is not valid YAML.",
    "Correct the file. If it holds `{{ }}` and the Bundle has no `Chart.yaml`, make the Bundle a chart.",
  ],
  "kube-version": [
    "The chart does not support the cluster's version of Kubernetes.",
    "Choose another version of the chart, or upgrade the cluster.",
  ],
  "template-failed": ["One of the chart's templates fails for another reason.", CORRECT_TEMPLATE],
  taint: [
    "The nodes have a taint that the Pod does not tolerate.",
    "Add a node without that taint, or give the Pod a toleration.",
  ],
  insufficient: [
    "No node has enough of a resource, such as CPU or memory, for the Pod.",
    "Add a node with room, or lower the Pod's requests.",
  ],
  affinity: [
    "No node matches the Pod's node selector or node affinity.",
    "Add a node that matches, or correct the selector.",
  ],
  "pod-affinity": [
    "No node fits the rules that keep the Pod apart from other Pods, or together with them.",
    "Add a node, ask for fewer replicas, or loosen the rules.",
  ],
  "port-taken": [
    "The Pod's host port is taken on the nodes.",
    "Add a node, or give the Pod another `hostPort`.",
  ],
  "volume-elsewhere": [
    "The Pod's volume is bound to another node or zone.",
    "Add a node that can reach the volume.",
  ],
  "claim-unbound": [
    "A volume claim of the Pod has no volume.",
    "Create a volume that fits the claim, or start the provisioner of its StorageClass.",
  ],
  "nodes-full": ["The nodes already run as many Pods as they may.", "Add a node."],
  cordoned: ["The nodes are cordoned.", "Uncordon a node, or add one."],
  "no-nodes": ["The cluster has no node.", "Add a node."],
  "scheduling-gate": ["The Pod has a scheduling gate.", "Find the controller that should remove the gate."],
  "storage-class-missing": [
    "The StorageClass of a volume claim does not exist.",
    "Create a StorageClass with that name, because a claim cannot change its class.",
  ],
  "quota-unspecified": [
    "A quota demands requests or limits that the Pod does not give.",
    "Give each container the requests and limits that the quota counts.",
  ],
  "pod-key-missing": [
    "A Secret or a ConfigMap lacks a key that the Pod reads.",
    "Add the key. The Pod then starts by itself.",
  ],
  "runs-as-root": [
    "The Pod sets `runAsNonRoot`, and the image's user is root or not a number.",
    "Set `securityContext.runAsUser` to a number other than 0.",
  ],
  "command-missing": [
    "The image does not have the container's command.",
    "Correct the command, or name an image that has it.",
  ],
  probe: [
    "A readiness, startup or liveness probe fails.",
    "Read the container's log. Then correct the application or the probe.",
  ],
  "volume-in-use": [
    "The volume is still attached to another node.",
    "Find the Pod on the other node that still uses the volume.",
  ],
  mount: [
    "A volume cannot be mounted.",
    "Read the reason in the Pod's Events. Then repair the storage, or correct the volume.",
  ],
  "image-login": [
    "The registry wants a login for the image.",
    "Name a Secret with the login in `imagePullSecrets`, or name an image that the nodes can pull.",
  ],
  "image-missing": ["The registry does not have the image.", "Name an image that exists."],
  image: [
    "The node cannot pull the image for another reason.",
    "Name an image that the nodes can pull, or make the registry reachable.",
  ],
  container: ["A container is waiting or has ended, for the reason that the finding gives.", SEE_PODS],
  replicas: ["A workload has fewer ready replicas than it asks for.", SEE_PODS],
  "job-failed": ["A Job has failed.", SEE_PODS],
  "progress-deadline": ["A Deployment has not got ready within its progress deadline.", SEE_PODS],
  "chart-version": [
    "The chart repository has no version that fits.",
    "Name a version that the repository has.",
  ],
  login: [
    "The Git server or the chart repository refuses the login.",
    "Name a Secret with a login that works. For a chart in a GitRepo, check that `helmRepoURLRegex` matches its URL.",
  ],
  "login-kind": [
    "The type of the Secret with the login does not suit the URL.",
    "Make a new Secret: one with an SSH key for an SSH URL, or one with a user and a password for HTTPS.",
  ],
  "ssh-key": [
    "Fleet has no SSH key that it can use.",
    "Give Fleet a Secret with an SSH key that has no passphrase.",
  ],
  "repository-missing": [
    "The server does not find the repository. Many servers say that when the login is missing.",
    "Check the URL. If it is right, give Fleet a login that may read the repository.",
  ],
  "revision-missing": [
    "The repository does not have the branch or the revision.",
    "Name a branch or a revision that exists.",
  ],
  certificate: ["The server's certificate is not trusted.", "Supply the CA that signed the certificate."],
  "host-key": [
    "The SSH server's host key is not trusted.",
    "Check the host's key, and give Fleet what `ssh-keyscan` prints.",
  ],
  "no-such-host": ["The host name does not resolve.", REACH],
  connection: ["The connection to the server fails.", REACH],
  "http-status": [
    "The server answers with an HTTP error.",
    "Check the address, and that the server is healthy.",
  ],
  "request-timeout": ["A request to the server timed out.", REACH],
  unknown: ["fleetdoctor does not know this error.", "Read the whole error with `--show-messages`."],
};
