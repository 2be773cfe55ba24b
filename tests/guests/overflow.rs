// Rust installs its stack-overflow handler only where it finds the default and no signal stack.
fn recurse(depth: u64) -> u64 {
    let frame = [depth; 64];
    if depth == u64::MAX { 0 } else { recurse(depth + 1) + frame[depth as usize % 64] }
}

fn main() {
    let named = |name: &str| std::thread::Builder::new().name(name.into());
    named("rust-worker").spawn(|| println!("worked")).unwrap().join().unwrap();
    if std::env::args().len() > 1 {
        named("deep").spawn(|| recurse(0)).unwrap().join().unwrap();
    }
}
