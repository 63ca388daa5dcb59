//! The page that `weir view` writes, in a real browser.

use std::fs;

use tempfile::TempDir;

use crate::browser::Browser;
use crate::harness::{WEIR, check, folder_with, repository};
use crate::pictures::{ODD_FILE, ODD_NAME, large_source, odd_source};

fn view(name: &str, source: &str, flags: &str) -> (Browser, TempDir) {
    let folder = folder_with(name, source);
    check(folder.path(), WEIR, &format!("view {flags} -o page.html"), &[name.as_ref()]);
    (Browser::open(&folder.path().join("page.html")), folder)
}

fn search_example(flags: &str) -> (Browser, TempDir) {
    view("search.c", &fs::read_to_string(repository().join("examples/search.c")).unwrap(), flags)
}

fn has(texts: &[String], part: &str) -> bool {
    texts.iter().any(|text| text.contains(part))
}

fn stage(page: &mut Browser) -> String {
    page.value("document.querySelector('#stages [aria-pressed=true]').dataset.stage").as_str().unwrap().into()
}

#[test]
fn keys_step_through_stages_and_rewrites() {
    let (page, _folder) = &mut search_example("");
    assert_eq!(stage(page), "optimized");
    assert!(has(&page.texts("#stages .idle"), "lowered") && !has(&page.texts("#stages .idle"), "decided"));
    page.press("ArrowRight");
    assert_eq!((stage(page), page.texts("#summary")), ("lowered".into(), vec!["no change".into()]));
    page.press("Shift+ArrowRight");
    assert_eq!(stage(page), "decided");
    assert!(has(&page.texts(".line.changed"), "select") && has(&page.texts("#changes .removed"), "γ if"));

    page.click("#stages button", "optimized");
    page.press("ArrowDown");
    assert!(page.texts("#step")[0].starts_with("1 of") && has(&page.texts("#step"), "rotate_loops"));
    while !has(&page.texts("#step"), "divide_by_constant") {
        assert!(has(&page.texts(".line"), "sdiv") && stage(page) == "optimized");
        page.press("ArrowDown");
    }
    assert!(has(&page.texts("#changes .removed"), "sdiv") && has(&page.texts(".line.added"), "ashr"));
    page.press("ArrowUp t");
    assert!(has(&page.texts("#text .row"), "sdiv"));

    page.press("j");
    assert_eq!(page.texts(".caption"), ["the source's jumps", "the reconstructed jumps"]);
    assert!(has(&page.texts(".viewport:first-child .line"), "high = middle"));
    assert!(has(&page.texts(".viewport:last-child .line"), "select"));
    page.press("g n");
    assert!(has(&page.texts(".line"), "%sum.") && has(&page.texts(".assembly"), "1000000"));
    page.value("location.hash = 'function=main&stage=flow'; dispatchEvent(new Event('hashchange'))");
    assert!(stage(page) == "flow" && has(&page.texts(".line"), "@printf(\"the first square"));
}

#[test]
fn a_selection_lights_up_the_other_panes() {
    let (page, _folder) = &mut search_example("--target=x86_64,avr --function=lower_bound");
    page.click("#source .row", "table[middle]");
    let (nodes, instructions) = (page.texts(".line.lit"), page.texts(".assembly .lit"));
    assert!(has(&nodes, "load") && !has(&nodes, "ashr"));
    assert!(has(&instructions, "cmov") && has(&instructions, "ld r") && !has(&instructions, "sar"));
    assert_eq!(page.texts(".decision.lit .winner").len(), 2);
    assert!(has(&page.texts(".decision.lit tr:has(td:nth-child(2).winner)"), "select"));
    assert!(has(&page.texts(".decision.lit tr:has(td:nth-child(3).winner)"), "branch"));

    page.click(".line", "ashr");
    assert!(has(&page.texts("#source .lit"), "int middle") && has(&page.texts(".assembly .selected"), "sar"));
    page.click(".assembly .row", "movl (");
    assert!(has(&page.texts("#source .lit"), "table[middle]") && has(&page.texts(".line.selected"), "load"));
    page.press("Escape");
    assert!(page.texts(".lit, .selected").is_empty());

    page.press("2");
    assert!(has(&page.texts(".line"), "load i16"));
    page.click("#tabs button", "All targets");
    assert_eq!(page.texts(".caption"), ["x86_64, optimized", "avr, optimized"]);
}

#[test]
fn the_picture_pans_zooms_is_searched_and_goes_dark() {
    let (page, _folder) = &mut search_example("--function=lower_bound");
    let places = |page: &mut Browser| ["%count", "return"].map(|text| page.point(".line", text));
    let [top, bottom] = places(page);
    page.drag(top, [top[0] + 50.0, top[1] + 30.0]);
    assert!((places(page)[1][0] - bottom[0] - 50.0).abs() < 1.0 && page.texts(".selected").is_empty());
    let height = |page: &mut Browser| places(page)[1][1] - places(page)[0][1];
    page.turn_wheel(top, -600);
    assert!(height(page) > 2.0 * (bottom[1] - top[1]) && places(page)[1][1] > 900.0);
    page.press("/ r e t u r n Enter Escape");
    assert!(has(&page.texts(".line.found.selected"), "return") && places(page)[1][1] < 900.0);
    assert_eq!(page.texts("#found"), ["1 of 4"]);
    page.press("0");
    assert!((height(page) - (bottom[1] - top[1])).abs() < 1.0);

    assert!(page.brightness() > 200.0);
    page.press("d");
    assert!(page.brightness() < 70.0);
}

#[test]
fn names_stay_text_and_other_files_stay_out() {
    let folder = folder_with("notes.txt", "private words");
    let source =
        odd_source() + &format!("#line 1 {:?}\nint other(int x) {{ return x * 3; }}", folder.path().join("notes.txt"));
    let (page, own) = &mut view(ODD_FILE, &source, "");
    assert_eq!(
        (page.texts("#title"), page.texts("option")),
        (vec![ODD_FILE.into()], vec![ODD_NAME.into(), "other".into()])
    );
    assert!(has(&page.texts("#source .row"), "// </script><b id=bad>"));
    assert!(has(&page.texts(".line"), r#""</script>\"\\N{|<""#));
    assert!(page.texts("#bad, img").is_empty());
    assert!(!fs::read_to_string(own.path().join("page.html")).unwrap().contains("private words"));
}

#[test]
fn a_large_function_is_folded_and_opens_as_text() {
    let (page, _folder) = &mut view("large.c", &large_source(), "");
    assert!((100..300).contains(&page.texts(".line").len()));
    page.value("[...document.querySelectorAll('#source .row')].at(-10).scrollIntoView()");
    page.click("#source .row", "a[155]");
    page.click(".line.folded.lit", "more");
    assert!(page.texts("#text .row").len() > 2000 && has(&page.texts("#text .selected"), "%a, 620"));
}
