; Also the first half of the TypeScript and TSX queries.
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression
  left: (member_expression property: (_) @name)
  right: [(arrow_function) (function_expression)]) @function
(class_body (_ [(property_identifier) (private_property_identifier)] @name value: (arrow_function)) @function)
(class_declaration name: (_) @name) @type
(program (lexical_declaration (variable_declarator name: (identifier) @name) @value))
(program (variable_declaration (variable_declarator name: (identifier) @name) @value))
(export_statement declaration: (_ (variable_declarator name: (identifier) @name) @value))

(import_statement source: (_) @import)
(export_statement source: (_) @import)
(call_expression function: (identifier) @callee arguments: (arguments (string) @import) (#eq? @callee "require"))
