/** Settings that are no agent's: git's, editors' and our own. Each can make a program run when the folder is next used. */
export const TOOL_SETTINGS = [
  ...['.gitmodules', '.acp-host.json'],
  ...['.vscode', '.idea', '.zed', '.fleet', '.helix', '.windsurf', '.devcontainer', '.devcontainer.json'],
  ...['.nvim.lua', '.nvimrc', '.exrc', '.dir-locals.el'],
];
