import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../../support/binary.ts";

const folder = scratchFolder();

/** A certificate and its key, as files and as text. With no issuer it is a root. */
function issue(name: string, { subject = `/CN=${name}`, issuer = undefined, names = "", isCa = false }) {
  const [certFile, keyFile] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
  const openssl = Bun.spawnSync([
    ..."openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(" "),
    ...["-subj", subject, "-out", certFile, "-keyout", keyFile],
    ...(isCa ? [] : ["-addext", "basicConstraints=CA:FALSE"]),
    ...(issuer ? ["-CA", issuer.certFile, "-CAkey", issuer.keyFile] : []),
    ...(names ? ["-addext", `subjectAltName=${names}`] : []),
  ]);
  if (!openssl.success) throw new Error(openssl.stderr.toString());
  return { certFile, keyFile, cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile, "utf8") };
}

export const root = issue("root", { isCa: true });
export const otherRoot = issue("other-root", { isCa: true });
export const intermediate = issue("intermediate", { isCa: true, issuer: root });
export const serving = issue("serving", { issuer: intermediate, names: "IP:127.0.0.1,DNS:api.test" });
export const localhostOnly = issue("localhost-only", { issuer: intermediate, names: "DNS:localhost" });
export const carol = issue("carol", { issuer: root, subject: "/O=system:masters/CN=carol" });
export const dave = issue("dave", { issuer: root, subject: "/O=system:masters/CN=dave" });

/** TLS options for a server that presents this certificate. */
export const presenting = ({ cert, key }) => ({ cert: cert + intermediate.cert, key });
