;; Eglot runs one server for each buffer, so in these modes Pinion takes the place of the language's own.
(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs '((prog-mode markdown-mode diff-mode) "pinion" "lsp")))
