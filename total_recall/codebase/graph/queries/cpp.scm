(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (_) @name) @type
(namespace_definition name: (_) @name) @namespace
; A pure virtual method has no other place.
(field_declaration declarator: (function_declarator) @name default_value: (_)) @method
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)

(call_expression
  function: [
    (qualified_identifier) @call
    (template_function name: (_) @call)
    (field_expression argument: (_) @receiver field: (template_method name: (_) @call))]
  arguments: (_) @arguments)
(new_expression type: [(type_identifier) (qualified_identifier) (template_type)] @call
  arguments: (_)? @arguments)
(declaration type: [(type_identifier) (qualified_identifier) (template_type)] @call
  declarator: (init_declarator value: [(argument_list) (initializer_list)] @arguments))

((using_declaration "namespace" (_) @member) (#set! alias "*"))
((using_declaration (qualified_identifier) @member) @_all (#not-match? @_all "^using\\s+namespace"))
(namespace_alias_definition name: (_) @alias (_) @member .)

(lambda_expression) @block
