(function_definition name: (identifier) @name) @function
(class_definition name: (identifier) @name) @class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))

(call function: (identifier) @call (#not-eq? @call "super"))
(call function: (attribute object: (_) @receiver attribute: (identifier) @call))
(decorator (identifier) @call)
(decorator (attribute object: (_) @receiver attribute: (identifier) @call))

; `import a.b` gives a name only to `a`.
(import_statement name: (dotted_name . (identifier) @from))
((import_statement name: (dotted_name (identifier) (identifier) .) @from) (#set! alias ""))
(import_statement name: (aliased_import name: (_) @from alias: (_) @alias))
(import_from_statement module_name: (_) @from name: (dotted_name) @member)
(import_from_statement module_name: (_) @from
  name: (aliased_import name: (_) @member alias: (_) @alias))
(import_from_statement module_name: (_) @from (wildcard_import) @alias)

[(lambda) (list_comprehension) (set_comprehension) (dictionary_comprehension)
 (generator_expression)] @block
(parameters (identifier) @local)
(lambda_parameters (identifier) @local)
(typed_parameter . (identifier) @local)
(default_parameter name: (identifier) @local)
(typed_default_parameter name: (identifier) @local)
(assignment left: (identifier) @local)
(named_expression name: (identifier) @local)
(for_statement left: (identifier) @local)
(for_in_clause left: (identifier) @local)
(pattern_list (identifier) @local)
(tuple_pattern (identifier) @local)
(as_pattern_target (identifier) @local)
