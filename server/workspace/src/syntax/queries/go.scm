(function_declaration name: (_) @name) @function
(method_declaration name: (_) @name) @function
(method_elem name: (_) @name) @function
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(source_file (const_declaration (const_spec name: (identifier) @name) @value))
(source_file (var_declaration (var_spec name: (identifier) @name) @value))
(var_spec_list (var_spec name: (identifier) @name) @value)
(field_declaration name: (field_identifier) @name) @member

(import_spec path: (_) @import)
