/* The kernel maps code in blocks around each page that runs, so code that the guard never runs costs memory if it
   lies between code that it does. This sets such code apart. A wrong pattern costs memory and nothing else.

   The patterns are for Rust's v0 symbols. There each name follows its length, and generic code names the types that
   it was made for. A crate's name with no length after it only says who first needed shared code. */
SECTIONS {
  /* The guard runs these too, under the name of whichever identical copy the compiler kept. */
  .text.shared : {
    *(.text.*8grow_one* .text.*7type_id* .text.*10dying_next*)
    *(.text._RNvX*_5alloc3vec9into_iter*4Drop4drop* .text._RNvX*_5alloc3vec*5Clone5clone*)
    *(.text.*12DisplayValue* .text.*9MaybeDone*7Watches*)
    /* Every command's flags are declared at start. */
    *(.text.*12augment_args* .text.*19augment_subcommands*)
  }
  .text.apart : {
    /* --aws */
    *(.text.*aws_config[0-9]* .text.*aws_credential_types[0-9]* .text.*aws_runtime[0-9]* .text.*aws_sigv4[0-9]*)
    *(.text.*aws_sdk_*[0-9]* .text.*aws_smithy_*[0-9]* .text.*aws_types[0-9]*)
    *(.text.*7sources3aws* .text.*6daemon3aws6reader*)
    /* The commands */
    *(.text.*3cli3fix* .text.*3cli4scan* .text.*3cli5check* .text.*3cli5fleet* .text.*3cli6doctor*)
    *(.text.*3cli6report* .text.*3cli8annotate* .text.*3cli8aws_auth*)
    *(.text.*6render3fix* .text.*6render4scan* .text.*6render5check* .text.*6render6doctor*)
    *(.text.*6render6report* .text.*6render7explain* .text.*6render8aws_auth*)
    *(.text.*7cluster6doctor* .text.*7cluster9inventory* .text.*7cluster12installation* .text.*7cluster7targets*)
    *(.text.*7cluster8annotate* .text.*7cluster9selectors* .text.*7cluster4gaps* .text.*7sources8proposal* .text.*12addon_values*)
    *(.text.*6engine8forecast* .text.*6engine4scan* .text.*5model6server* .text.*6addons8adoption*)
    *(.text.*6engine8overview* .text.*6engine9allowance* .text.*13addon_objects*)
    *(.text.*6remedy5adopt* .text.*6remedy7explain* .text.*6remedy6update*)
    /* Their libraries */
    *(.text.*jsonschema[0-9]* .text.*referencing[0-9]* .text.*regex*[0-9]* .text.*aho_corasick[0-9]*)
    *(.text.*minijinja[0-9]* .text.*jsonpath_rust[0-9]* .text.*4pest[0-9]* .text.*clap_complete[0-9]*)
    *(.text.*annotate_snippets[0-9]* .text.*7similar[0-9]* .text.*13help_template*)
    *(.text.*serde_saphyr3ser* .text.*14buffered_input*)
    *(.text.*3api4apps* .text.*8pod_spec* .text.*2v16volume* .text.*2v19container*)
    /* Only for custom resources, other owners and many namespaces */
    *(.text.*7cluster9discovery* .text.*8coverage*5Group* .text.*6ledger11client_side* .text.*9multiplex*)
    *(.text.*7presets* .text.*2h26client* .text.*5proto2h26client*)
    /* Seldom or never, in a pod */
    *(.text.*5Debug3fmt* .text.*5gimli[0-9]* .text.*addr2line[0-9]* .text.*backtrace_rs*)
    *(.text.*5rcgen[0-9]* .text.*5socks* .text.*4idna[0-9]* .text.*ExecCredential*)
    *(.text.*5proxy6tunnel* .text.*10ExecConfig* .text.*15SchemaGenerator* .text.*20json_schema_internal*)
    *(.text.*num_bigint[0-9]*)
  }
} INSERT AFTER .text;
