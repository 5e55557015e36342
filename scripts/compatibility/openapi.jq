# Compares a released OpenAPI document with today's.
include "schema";

# A document's operations by names such as "GET /health", each with its path's parameters and its own.
def operations:
  . as $document
  | [.paths | to_entries[] | .key as $path | (.value.parameters // []) as $shared
     | .value | to_entries[] | select(.key | IN("get", "put", "post", "delete", "patch", "head", "options"))
     | {key: "\(.key | ascii_upcase) \($path)",
        value: (.value | .security //= $document.security
                | .parameters = ($shared + (.parameters // []) | map(resolve($document)) | INDEX("\(.in) parameter \(.name)")))}]
  | from_entries;

def content_breaks($documents; $direction; $where; $old; $new):
  $old.content // {} | keys[]
  | if $new.content[.] == null then "\($where) as \(.) is gone"
    else schema_breaks($documents; $direction; $where; $old.content[.].schema; $new.content[.].schema) end;

def operation_breaks($documents; $old; $new):
  ($old.parameters | keys[] | schema_breaks($documents; "request"; .; $old.parameters[.].schema; $new.parameters[.].schema)),
  ($new.parameters | keys[] | select($new.parameters[.].required and ($old.parameters[.].required | not))
   | "\(.) is newly required"),
  (select($new.requestBody.required and ($old.requestBody.required | not)) | "a body is newly required"),
  content_breaks($documents; "request"; "body"; $old.requestBody | resolve($documents.old); $new.requestBody | resolve($documents.new)),
  ($old.responses | keys[] as $status
   | if $new.responses[$status] == null then "reply \($status) is gone"
     else content_breaks($documents; "reply"; "reply \($status)";
                         $old.responses[$status] | resolve($documents.old); $new.responses[$status] | resolve($documents.new))
     end),
  (select($new.security != [])
   | if $old.security == [] then "a token is newly required"
     else $old.security - $new.security | .[] | "the \(keys[]) token no longer reaches it" end);

def openapi_breaks($old; $new):
  {$old, $new} as $documents | ($new | operations) as $current
  | ($old | operations | to_entries[] | .key as $name
     | if $current[$name] == null then "\($name) is gone"
       else "\($name): \(operation_breaks($documents; .value; $current[$name]))" end),
    # No route refers to the schemas of server-sent events, so they are matched by name.
    (($old.components.schemas | keys) - [$old | .. | objects | .["$ref"] | strings | split("/")[-1]] | .[]
     | schema_breaks($documents; "reply"; .; $old.components.schemas[.]; $new.components.schemas[.]));
