/** One UTF-16 unit as `\uXXXX`, which JSON and YAML both read. */
export function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** JSON and YAML leave some characters raw on which terminals act. */
export function escapeForTerminals(text: string): string {
  return text.replace(/[\u007f-\u009f\p{Bidi_Control}]/gu, escapeCharacter);
}
