# What jq has, and jaq lacks or does otherwise.

def IN(source): . as $value | any(source; . == $value);
def IN(values; source): any(values | IN(source); .);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(scalars);

# Null joins as nothing.
def joined($glue): join($glue);
def join($glue): map(if . == null then "" end) | joined($glue);

def from_entries: reduce .[] as $entry ({};
  .[$entry | .key // .k // .name // .Name // .Key // .K | tostring] =
    ($entry | if has("value") then .value elif has("Value") then .Value else .v end));

# A path through null is passed over, and later items go first so that earlier ones stay put.
def del(f):
  . as $whole
  | delpaths([path(f) | . as $path | select($whole | getpath($path[:-1]) != null)] | unique | reverse);

def @csv: map(if isstring then "\"" + gsub("\""; "\"\"") + "\"" elif . == null then "" else tojson end) | join(",");
def @tsv: map(if isstring then gsub("\\\\"; "\\\\") | gsub("\t"; "\\t") | gsub("\n"; "\\n") | gsub("\r"; "\\r") elif . == null then "" else tojson end) | join("\t");
