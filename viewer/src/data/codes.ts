/** The classes of diagnostic codes. data/diagnostics.py defines them, and every page carries them. */

type CodeClass = "unread" | "reads_any_table" | "conflict" | "not_computed";
export type CodeClasses = Partial<Record<CodeClass, string[]>>;

let classes: CodeClasses = {};

/** Called once, as the page starts. They hold for an uploaded file too. */
export function setCodeClasses(embedded: CodeClasses): void {
  classes = embedded;
}

export const inClass = (code: string, name: CodeClass): boolean => classes[name]?.includes(code) ?? false;
