import { expect, test } from "bun:test";
import { proxyFor } from "#kube/connect/proxy.ts";

const PROXY = "http://proxy.test:3128/";

test.each([
  ["https://api.corp.test", "", true],
  ["https://api.corp.test", "*", false],
  ["https://api.corp.test", "other.test, CORP.test", false],
  ["https://corp.test", "corp.test", false],
  ["https://corp.test", ".corp.test", true],
  ["https://api.corp.test", "*.corp.test", false],
  ["https://notcorp.test", "corp.test", true],
  ["https://corp.test", "corp.test:443", false],
  ["https://corp.test:6443", "corp.test:443", true],
  ["https://10.1.2.3", "10.0.0.0/8", false],
  ["https://11.1.2.3", "10.0.0.0/8", true],
  ["https://10.1.2.3", "10.0.0.0/99,.3,,:443", true],
  ["https://10.1.2.3:6443", "10.1.2.3:6443", false],
  ["https://[fd00::1]", "fd00::/8", false],
  ["https://[fd00::1]:6443", "[fd00:0::1]:6443", false],
  ["https://[fd00::1]", "fd00::2", true],
  ["https://localhost", "", false],
  ["https://127.0.0.2", "", false],
  ["https://[::1]", "", false],
])("%s with NO_PROXY=%p is proxied: %p", (server, NO_PROXY, proxied) => {
  expect(proxyFor(new URL(server), undefined, { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(
    proxied ? PROXY : undefined,
  );
});

test("each scheme has its own variable, and upper case comes first", () => {
  const [secure, plain] = [new URL("https://api.test"), new URL("http://api.test")];
  expect(proxyFor(secure, undefined, { HTTP_PROXY: PROXY, ALL_PROXY: PROXY })).toBeUndefined();
  expect(proxyFor(plain, undefined, { HTTPS_PROXY: "other.test", http_proxy: PROXY })).toBe(PROXY);
  expect(proxyFor(secure, undefined, { HTTPS_PROXY: PROXY, https_proxy: "other.test" })).toBe(PROXY);
});
