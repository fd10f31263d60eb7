export const DEFAULT_PERMISSIONS = 'deny';
