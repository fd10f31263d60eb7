const MAX_TITLE_LENGTH = 1024;

/** Some agents use the whole first prompt as the title. A plain slice would keep all of it in memory. */
export function shortTitle(title: string | null | undefined): string | undefined {
  return title ? Buffer.from(title.slice(0, MAX_TITLE_LENGTH)).toString() : undefined;
}
