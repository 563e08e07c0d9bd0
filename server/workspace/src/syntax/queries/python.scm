(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @type
(type_alias_statement . (type (identifier) @name)) @type
(module (expression_statement (assignment left: (identifier) @name) @value))
(class_definition body: (block (expression_statement (assignment left: (identifier) @name) @member)))

(import_statement name: (dotted_name) @import)
(import_statement name: (aliased_import name: (_) @import))
(import_from_statement module_name: (_) @import)
