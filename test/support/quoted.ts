import { readFileSync } from 'node:fs';

/** The first block of code under a heading of the manual, so that a test runs the very example that people read. */
export function exampleIn(page: string, heading: string, language: string): string {
  const [, section] = readFileSync(`docs/${page}.md`, 'utf8').split(`# ${heading}\n`);
  return new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``).exec(section)![1];
}
