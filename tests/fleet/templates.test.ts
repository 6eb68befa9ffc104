import { describe, expect, test } from "bun:test";
import { describeFailure } from "#systems/fleet/model/failure.ts";
import { ValuesRenderer } from "#systems/fleet/model/render-values.ts";
import { functionsOf } from "#systems/fleet/model/template.ts";
import RECORDED from "../fixtures/fleet/template-vectors.json";

const render = (helm, cluster = RECORDED.cluster) =>
  new ValuesRenderer(helm, functionsOf(false)).render(cluster);

const KINDS = {
  "missing-key": /map has no entry/,
  "undefined-function": /not defined/,
  syntax: /failed to parse/,
  "function-failed": /error calling/,
  "wrong-type": /wrong type/,
  "not-yaml": /failed to interpret/,
};

test.each(RECORDED.vectors.map((vector) => [JSON.stringify(vector.helm), vector]))(
  "as the real controller: %s",
  (_, { helm, rendered, error }) => {
    const kind = Object.keys(KINDS).find((name) => KINDS[name].test(error));
    expect(render(helm)).toMatchObject(error ? { failure: { kind } } : { json: rendered });
  },
);

test.each([
  [
    { db: [{ a: 1 }, { zone: "${ .ClusterLabels.zone }" }] },
    "helm.values.db[1].zone: the key .ClusterLabels.zone is not set",
  ],
  [{ a: "x\n${ toYaml . }\n", b: 1 }, "helm.values.a: Fleet has no function toYaml"],
  [{ a: "${ uppper 1 }" }, "helm.values.a: Fleet takes ${…} for a call"],
  [{ a: "pa${.hunter2}" }, "helm.values.a: a key that the template names is not set"],
  [{ a: "pa${hunter2}" }, "helm.values.a: Fleet takes ${…} for a call"],
  [{ a: '${ fail "hunter2" }' }, "helm.values.a: the template calls fail"],
  [{ a: "${ getHostByName `a` }" }, "Fleet has no function getHostByName"],
  [{ a: `${"x".repeat(66)}\${ print "two words" }` }, "move it to helm.templateValues"],
  [{ a: '${ print "hunter2" ":" " b" }' }, "helm.values: what the template gives is not valid YAML"],
  [
    Array(52)
      .fill(0)
      .reduce((inner) => ({ a: inner }), 1),
    "nest deeper",
  ],
])("a failure is named without its values: %#", (values, words) => {
  const described = describeFailure(render({ values }).failure);
  expect(described).toContain(words);
  expect(described).not.toContain("hunter2");
});

describe("a template that changes its data", () => {
  const setting = '${ $_ := set .ClusterValues "port" 1 }';

  test("changes it for templateValues, and for no other render", () => {
    const templateValues = { b: "${ .ClusterValues.port }" };
    expect(render({ values: { a: `${setting}x` }, templateValues }).json).toBe('{"a":"x","b":1}');
    expect(render({ templateValues }).json).toBe('{"b":8443}');
  });

  test("cannot be told where the order of templateValues matters", () => {
    expect(render({ templateValues: { a: setting, b: "${ .ClusterValues.port }" } }).state).toBe(
      "cannot-tell",
    );
    expect(render({ templateValues: { a: setting, b: "${ .ClusterName }" } }).json).toBe(
      '{"a":null,"b":"edge-1"}',
    );
  });
});

test("one failure counts although another template cannot be told", () => {
  expect(render({ templateValues: { a: "${ now }", b: "${ .Nope }" } }).state).toBe("failed");
});

test("a template that keeps hitting a limit is given up for the remaining clusters", () => {
  const helm = { templateValues: { a: "${ until (int .ClusterValues.n) | len }" } };
  const renderer = new ValuesRenderer(helm, functionsOf());
  const stateFor = (n) => renderer.render({ ...RECORDED.cluster, spec: { templateValues: { n } } }).state;
  expect([1, 1e9, 1, 1e9, 1e9, 1].map(stateFor).map((state) => state === "rendered")).toEqual([
    true,
    false,
    true,
    false,
    false,
    false,
  ]);
});
