//! Each C file in `tests/errors` must fail with the status 1, leave no output, and print what its snapshot shows.

use std::path::Path;
use std::process::Command;

#[test]
fn bad_input_gets_a_clear_error() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/errors");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "c")) {
        let (name, outputs) = (path.file_stem().unwrap().to_str().unwrap(), tempfile::tempdir().unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_weir-cc"));
        command.current_dir(&folder).args(["-c", &format!("{name}.c"), "-o"]).arg(outputs.path().join("out.o"));
        let result = command.output().unwrap();
        assert_eq!(result.status.code(), Some(1), "{name}");
        assert_eq!(outputs.path().read_dir().unwrap().count(), 0, "{name} left an output file");
        insta::with_settings!({snapshot_path => "../errors", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, String::from_utf8_lossy(&result.stderr));
        });
    }
}
