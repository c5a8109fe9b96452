(function_declaration name: (_) @name) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration name: (_)? @self type: (_) @owner))
  name: (_) @name) @method
(method_elem name: (_) @name) @method
(type_spec name: (_) @name type: (struct_type)) @struct
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(field_declaration !name type: (_) @base)

(call_expression function: [
  (identifier) @call
  (selector_expression operand: (_) @receiver field: (_) @call)
  (index_expression operand: [
    (identifier) @call (selector_expression operand: (_) @receiver field: (_) @call)])])
; The grammar takes `f[int](1)` for a conversion.
(type_conversion_expression type: (generic_type type: [
  (type_identifier) @call (qualified_type package: (_) @receiver name: (_) @call)]))
(composite_literal type: [
  (type_identifier) @call (qualified_type package: (_) @receiver name: (_) @call)])

(import_spec !name path: (_) @from)
(import_spec name: [(package_identifier) (blank_identifier)] @alias path: (_) @from)
((import_spec name: (dot) path: (_) @from) (#set! alias "*"))

(func_literal) @block
(parameter_declaration name: (_) @local)
(var_spec name: (_) @local)
(short_var_declaration left: (expression_list (identifier) @local))
(range_clause left: (expression_list (identifier) @local))
