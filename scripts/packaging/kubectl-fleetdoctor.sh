#!/bin/sh
# What `npm install -g` puts on PATH: runs the sources on the Bun that npm installed with them, so that
# no install script is needed. A shell can `exec`, which leaves signals and the terminal to the plugin.
launcher=$(readlink -f "$0")
root=${launcher%/scripts/packaging/*}

# Dependencies are inside the package, or beside it. Bun's own install script, where npm lets it run,
# moves the runtime from the first place to the second.
for modules in "$root/node_modules" "$root/.."; do
  for bun in "$modules"/@oven/bun-*/bin/bun "$modules/bun/bin/bun.exe"; do
    [ -x "$bun" ] || continue
    # The flags keep a .env or a bunfig.toml in the user's folder from having any effect.
    exec "$bun" --no-env-file --no-install --config=/dev/null \
      "$root/src/main.ts" "$@"
  done
done
echo "error: the Bun runtime is missing; reinstall kubectl-fleetdoctor with its optional dependencies" >&2
exit 2
