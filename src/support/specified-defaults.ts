/** What the lower API does unless told otherwise, as its specification demands. `openSession` makes its own choices. */
export const SPECIFIED_DEFAULTS = {
  parsing: 'strict',
  configuration: 'managed',
  forms: 'canonical',
  strictEndings: false,
  notices: false,
  attachments: false,
} as const;
