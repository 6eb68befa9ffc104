// Where an error happened. Its record says what went wrong, and gets these parts too.

import { type ErrorRecord, withNames } from "./record.ts";

/**
 * The ways in which Helm and the API server name the object of an error. Only the first that matches is used, so
 * the parts always belong to one object. An empty group is the core group, and an empty namespace is the cluster
 * scope. A part that the text does not give stays absent.
 */
export const OBJECT_PATTERNS: RegExp[] = [
  / object (?<namespace>[a-z\d-]{0,63})\/(?<name>[\w.:-]{1,253}) (?<group>[a-z\d.-]{0,253})\/\w{1,63}, Kind=(?<kind>\w{1,63})/,
  /\b(?<kind>[A-Z]\w{1,62})\.?(?<group>(?<=\.)[a-z\d.-]{1,253}|) "(?<name>[\w.:-]{1,253})" is invalid: /,
  /\b(?<kind>[A-Z]\w{1,62}) "(?<name>[\w.:-]{1,253})" in namespace "(?<namespace>[a-z\d-]{0,63})"/,
  /\bresource (?<kind>[A-Z]\w{1,62})\/(?<namespace>[a-z\d-]{0,63})\/(?<name>[\w.:-]{1,253}) not ready/,
  /cannot patch "(?<name>[\w.:-]{1,253})" with kind (?<kind>\w{1,63})/,
];

export const PLACES: Pick<ErrorRecord, "pattern" | "words">[] = [
  {
    pattern: /(?:^|; )ErrApplied\(\d+\) \[(?<failedOn>(?:Cluster|Bundle) [a-z\d./-]{1,317})/,
    words: ({ failedOn }) => `${failedOn} is ErrApplied`,
  },
  { pattern: withNames(/^targeting error: cluster (?<cluster>NAME) in namespace (?<workspace>NAMESPACE):/) },
  {
    pattern: /(?:failed reading resources for|checking for bundle in path) "(?<folder>[\w./-]{1,200})"/,
    words: ({ folder }) => `in the path ${folder}`,
  },
  // Helm 3 names a hook's Job in this way, and does not give its namespace.
  { pattern: withNames(/\bjob (?<job>NAME) failed: /) },
  {
    pattern: /reading values file: (?<valuesFile>[\w./-]{1,200}): /,
    words: ({ valuesFile }) => `in ${valuesFile}`,
  },
  {
    pattern: / repo=\S{0,600} chart=(?<chart>[\w.-]{1,100}) version=/,
    words: ({ chart }) => `fetching the chart ${chart}`,
  },
  {
    // A login can stand before the host, and can hold any character.
    pattern:
      /(?:(?:Get|Post|Head|downloading|chart from) "| repo=| chart=|helm repo from )(?<scheme>https?|oci):\/\/(?:[^\s/@"]{1,300}@)?(?<server>[a-z\d.-]{1,253}(?::\d{1,5})?)(?=[\s/",]|$)(?![^\s"]{0,600}@)/,
    words: ({ server }) => `at ${server}`,
  },
  {
    pattern:
      /(?:template: |error at \(|error in \(|error on |parsing |install: |upgrade: |installed: |^)(?<template>[\w-]{1,63}\/(?:charts\/[\w-]{1,63}\/)?templates\/[\w./-]{1,200}(?::\d+)?)/,
    words: ({ template }) => `in ${template}`,
  },
];
