import { relative } from "node:path";
import { BINARY, compile } from "./compile.ts";

await compile();
console.error(`Built ${relative(process.cwd(), BINARY)}`);
