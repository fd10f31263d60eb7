/** A test holds this to package.json. Reading that file at run time would break a bundled host. */
export const VERSION = '0.3.0';
