// Starts `lusine lsp` for the lusine files that VS Code opens.

const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/**
 * @param {import("vscode").ExtensionContext} context
 * @returns {Promise<void>}
 */
async function activate(context) {
  const command = workspace.getConfiguration("lusine").get("command", "lusine");
  const fileEvents = workspace.createFileSystemWatcher("**/*.lus");
  context.subscriptions.push(fileEvents);
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "lusine" }));
  const starting = new LanguageClient(
    "lusine",
    { command, args: ["lsp"] },
    { documentSelector, synchronize: { fileEvents } },
  );
  try {
    await starting.start();
    client = starting;
  } catch {
    window.showErrorMessage(`Cannot start \`${command} lsp\`. Install lusine, or set lusine.command to its path.`);
  }
}

/** @returns {Promise<void>} */
async function deactivate() {
  await client?.stop();
}

module.exports = { activate, deactivate };
