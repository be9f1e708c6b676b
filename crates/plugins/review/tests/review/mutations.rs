use pier_review::{Anchors, ChangedFile, Command, Side, inert};
use pier_testkit::fuzz_text;

#[test]
fn a_damaged_comment_is_a_command_only_if_it_has_the_tag_and_can_be_made_inert() {
    let samples = [
        "> @pier fix\n\n@Pier[bot]: could you review, please?",
        "`a` <b> ![c](d) &#64;e\n\n```\n@pier\n```\n| f |\n|-|",
    ];
    fuzz_text(&samples, |comment| {
        assert!(Command::of(comment, "pier").is_none() || comment.to_ascii_lowercase().contains("@pier"));
        assert!(inert(comment).chars().count() <= 65_000);
    });
}

#[test]
fn a_damaged_patch_has_anchors_only_if_it_has_a_hunk() {
    fuzz_text(&["@@ -2,2 +2,3 @@ def a():\n x\n-y\n+z\n@@ -20 +21,0 @@\n-w"], |patch| {
        let anchors = Anchors::of(vec![ChangedFile { filename: "a".into(), patch: Some(patch.into()) }]);
        assert!(!anchors.has("a", Side::Right, 2) || patch.contains("@@ -"));
    });
}
