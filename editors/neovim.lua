-- For init.lua, in Neovim 0.11 or later.
vim.filetype.add({ extension = { lus = "lusine" } })
vim.lsp.config("lusine", { cmd = { "lusine", "lsp" }, filetypes = { "lusine" } })
vim.lsp.enable("lusine")
vim.api.nvim_create_autocmd("FileType", {
  pattern = "lusine",
  callback = function(event)
    vim.bo.commentstring, vim.bo.shiftwidth, vim.bo.expandtab = "// %s", 2, true
    vim.lsp.inlay_hint.enable(true, { bufnr = event.buf })
    -- C's highlighting is close enough. It is set late, since Neovim first resets it to the file type's.
    vim.schedule(function() vim.bo[event.buf].syntax = "c" end)
  end,
})
