//! Takes from Graphviz's JSON the few numbers that the page's script draws by. They are in points, with y downwards.

use serde_json::{Map, Value, json};

const POINTS_TO_THE_INCH: f64 = 72.0;

fn numbers(object: &Value, key: &str) -> Option<Vec<f64>> {
    object[key].as_str()?.split(',').map(|number| number.parse().ok()).collect()
}

fn rounded(number: f64) -> Value {
    let tenths = (number * 10.0).round() as i64;
    if tenths % 10 == 0 { json!(tenths / 10) } else { json!(tenths as f64 / 10.0) }
}

/// Gives `size`, and by their numbers `boxes` and `frames` as left, top, width and height, and `edges` as curves.
pub(super) fn digest(graph: &Value) -> Option<Value> {
    let &[_, _, width, height] = &numbers(graph, "bb")?[..] else { return None };
    let rectangle = |left, top: f64, across, down| json!([left, height - top, across, down].map(rounded));
    let (mut boxes, mut frames, mut edges) = (Map::new(), Map::new(), Map::new());
    for object in graph["objects"].as_array()? {
        if let Some(&[left, bottom, right, top]) = numbers(object, "bb").as_deref() {
            frames.insert(
                object["name"].as_str()?.strip_prefix("cluster_f")?.into(),
                rectangle(left, top, right - left, top - bottom),
            );
        } else if let Some(&[x, y]) = numbers(object, "pos").as_deref() {
            let [across, down] = ["width", "height"].map(|key| Some(numbers(object, key)?[0] * POINTS_TO_THE_INCH));
            let (across, down) = across.zip(down)?;
            let place = rectangle(x - across / 2.0, y + down / 2.0, across, down);
            boxes.insert(object["name"].as_str()?.get(1..)?.into(), place);
        }
    }
    for edge in graph["edges"].as_array().into_iter().flatten().filter(|edge| edge["style"] != "invis") {
        let curve = edge["pos"].as_str().and_then(|spline| curve(spline, height));
        edges.extend(edge["id"].as_str().and_then(|id| Some((id.get(1..)?.into(), curve?))));
    }
    Some(json!({ "size": [rounded(width), rounded(height)], "boxes": boxes, "frames": frames, "edges": edges }))
}

/// The coordinates of a Bézier curve's points, and last those of the arrow's tip, which it runs towards.
fn curve(spline: &str, height: f64) -> Option<Value> {
    let point = |text: &str| {
        let (x, y) = text.split_once(',')?;
        Some([x.parse().ok()?, height - y.parse::<f64>().ok()?].map(rounded))
    };
    let (tip, rest) = spline.split_once(' ')?;
    let mut points: Vec<_> = rest.split_whitespace().map(point).collect::<Option<_>>()?;
    if tip.starts_with("s,") {
        points.reverse();
    }
    points.push(point(tip.get(2..)?)?);
    Some(points.concat().into())
}
