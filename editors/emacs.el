(with-eval-after-load 'lsp-mode
  (add-to-list 'lsp-language-id-configuration '(diff-mode . "diff"))
  (lsp-register-client
   (make-lsp-client
    :server-id 'pinion
    :new-connection (lsp-stdio-connection '("pinion" "lsp"))
    :add-on? t ; beside the language's own server
    :activation-fn (lambda (file _mode) (and file t))
    ;; While lsp-mode waits for a command's answer, it can drop the edit that comes right behind it.
    :initialized-fn
    (lambda (workspace)
      (seq-doseq (name (lsp-get (lsp-get (lsp--workspace-server-capabilities workspace) :executeCommandProvider) :commands))
        (puthash name (lambda (command) (lsp-request-async "workspace/executeCommand" command #'ignore))
                 (lsp--client-action-handlers (lsp--workspace-client workspace)))))
    ;; The chat and the diff are files in Pinion's cache, and belong to the server that wrote them.
    :library-folders-fn (lambda (_workspace) (list (or (getenv "PINION_HOME") (expand-file-name "~/.cache/pinion"))))
    :request-handlers
    (ht ("window/showDocument"
         (lambda (_workspace params)
           (find-file-other-window (lsp--uri-to-path (lsp-get params :uri)))
           (unless lsp-mode (lsp))
           (view-mode -1) ; lsp-mode makes a library's files read-only
           (read-only-mode -1)
           (goto-char (point-min))
           (forward-line (lsp-get (lsp-get (lsp-get params :selection) :start) :line))
           '(:success t)))))))
