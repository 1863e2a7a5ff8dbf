-- For init.lua, in Neovim 0.11 or later.
vim.filetype.add({ extension = { lus = "lusine" } })
vim.lsp.config("lusine", { cmd = { "lusine", "lsp" }, filetypes = { "lusine" } })
vim.lsp.enable("lusine")
vim.api.nvim_create_autocmd("FileType", {
  pattern = "lusine",
  callback = function(event)
    vim.bo.commentstring, vim.bo.shiftwidth, vim.bo.expandtab = "// %s", 2, true
    vim.lsp.inlay_hint.enable(true, { bufnr = event.buf })
  end,
})
