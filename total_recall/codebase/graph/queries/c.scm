(function_definition declarator: (_) @name) @function
(preproc_function_def name: (_) @name) @macro
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(type_definition declarator: (_) @name) @type

(call_expression
  function: [
    (identifier) @call
    (field_expression argument: (_) @receiver field: (field_identifier) @call)]
  arguments: (_) @arguments)

((preproc_include path: [(string_literal) (system_lib_string)] @from) (#set! alias ""))

(parameter_declaration declarator: (_) @local)
(init_declarator declarator: (_) @local)
