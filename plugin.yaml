# The krew manifest before a build. `npm run package` builds one archive for each platform below, and
# writes this manifest to dist/fleetdoctor.yaml with their digests. Install from that file.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: fleetdoctor
spec:
  version: v0.3.0
  shortDescription: Diagnose and heal hash drift in Rancher Fleet
  description: |
    Rancher Fleet, the k3s helm-controller and Cozystack keep configuration in
    one object and its hash in another. When the two part ways, rollouts freeze
    or Jobs loop. This plugin recomputes those hashes, says what broke, and
    repairs what it can prove, with a journal to undo it.
  caveats: |
    To set up shell completion, see: kubectl fleetdoctor completion --help
  platforms:
    - selector:
        matchLabels: { os: linux, arch: amd64 }
      uri: kubectl-fleetdoctor_linux_amd64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      bin: kubectl-fleetdoctor
    - selector:
        matchLabels: { os: linux, arch: arm64 }
      uri: kubectl-fleetdoctor_linux_arm64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      bin: kubectl-fleetdoctor
    - selector:
        matchLabels: { os: darwin, arch: amd64 }
      uri: kubectl-fleetdoctor_darwin_amd64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      bin: kubectl-fleetdoctor
    - selector:
        matchLabels: { os: darwin, arch: arm64 }
      uri: kubectl-fleetdoctor_darwin_arm64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      bin: kubectl-fleetdoctor
    - selector:
        matchLabels: { os: windows, arch: amd64 }
      uri: kubectl-fleetdoctor_windows_amd64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      bin: kubectl-fleetdoctor.exe
