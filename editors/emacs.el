(with-eval-after-load 'lsp-mode
  (add-to-list 'lsp-language-id-configuration '(diff-mode . "diff"))
  (lsp-register-client
   (make-lsp-client
    :server-id 'pinion
    :new-connection (lsp-stdio-connection '("pinion" "lsp"))
    :add-on? t ; beside the language's own server
    :activation-fn (lambda (file _mode) (and file t))
    ;; The chat and the diff are files in Pinion's cache, and belong to the server that wrote them.
    :library-folders-fn (lambda (_workspace)
                          (list (or (getenv "PINION_HOME") (expand-file-name "~/.cache/pinion"))))))
  (add-hook 'find-file-hook
            (lambda ()
              (when (string-match-p "\\.pinion\\.\\(md\\|diff\\)\\'" buffer-file-name)
                (lsp)))))
