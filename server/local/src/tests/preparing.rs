//! Downloading, checking and quantising.

use std::fs::{self, File};

use super::Fault::{Corrupts, CutAfter, IgnoresRange, SignInPage, Status};
use super::*;
use crate::weights::Weights;

fn assert_is_the_tiny_model(path: &Path) {
    let published = candle_core::safetensors::load_buffer(&shard(), &Device::Cpu).unwrap();
    let weights = Weights::open(path).unwrap();
    assert_eq!(weights.tokenizer().unwrap().as_bytes(), tokenizer());
    for (name, tensor) in published {
        let stored = weights.vector(&name["model.".len()..name.len() - ".weight".len()]).unwrap();
        let errors = (stored - tensor.to_dtype(DType::F32).unwrap()).unwrap().abs().unwrap();
        assert!(errors.max_all().unwrap().to_scalar::<f32>().unwrap() < 0.04, "{name}");
    }
}

fn assert_fails<T>(outcome: Result<T>, expected: &str) {
    let message = format!("{:#}", outcome.err().expect("it should have failed"));
    assert!(message.contains(expected), "{message}");
}

#[tokio::test]
async fn states_the_size_first_and_keeps_only_the_quantised_file() {
    let mut rig = Rig::new(&[]).await;
    rig.variables.insert("HF_TOKEN", "hf_test\n".to_owned());
    let (progress, messages) = recorder();
    let path = prepare(&rig.spec, &rig.hub(), &rig.dir(), &progress).await.unwrap();
    assert!(messages.recv().unwrap().contains("1 MB to fetch"));
    assert_is_the_tiny_model(&path);
    assert!(!rig.dir().join("Tiny.download").exists());

    assert_eq!(rig.prepare().await.unwrap(), path);
    assert_eq!(rig.traffic.lock().unwrap().requests, [(0, Some("Bearer hf_test".to_owned()))]);
}

#[tokio::test]
async fn recovers_from_a_bad_download() {
    // The faults, the first run's error, and the offsets requested until the model is ready.
    let cases: [(&[Fault], Option<&str>, &[usize]); _] = [
        (&[CutAfter(1000), CutAfter(500)], None, &[0, 1000, 1500]),
        (&[CutAfter(1000), IgnoresRange], None, &[0, 1000]),
        (&[Status(StatusCode::SERVICE_UNAVAILABLE)], None, &[0, 0]),
        (&[CutAfter(1000), Status(StatusCode::FORBIDDEN)], Some("403 Forbidden"), &[0, 1000, 1000]),
        (&[CutAfter(1000), SignInPage], Some("another size"), &[0, 1000, 1000]),
        (&[Corrupts], Some("does not match its checksum"), &[0, 0]),
    ];
    for (faults, error, offsets) in cases {
        let rig = Rig::new(faults).await;
        if let Some(error) = error {
            assert_fails(rig.prepare().await, error);
        }
        assert_is_the_tiny_model(&rig.prepare().await.unwrap());
        assert_eq!(rig.offsets(), offsets, "{faults:?}");
    }
}

#[tokio::test]
async fn offline_it_uses_the_shared_cache_and_leaves_it_alone() {
    for (variable, hub) in [("HF_HOME", "shared/hub"), ("HF_HUB_CACHE", "shared")] {
        let mut rig = Rig::new(&[]).await;
        rig.variables.insert("HF_HUB_OFFLINE", "TRUE".to_owned());
        rig.variables.insert(variable, rig.home.path().join("shared").display().to_string());
        let snapshot = rig.home.path().join(hub).join("models--tests--tiny/snapshots/abc");
        fs::create_dir_all(&snapshot).unwrap();
        fs::write(snapshot.join(TOKENIZER), tokenizer()).unwrap();
        fs::write(snapshot.join(SHARD), vec![0; shard().len()]).unwrap();
        assert_fails(rig.prepare().await, "HF_HUB_OFFLINE is set");

        fs::write(snapshot.join(SHARD), shard()).unwrap();
        assert_is_the_tiny_model(&rig.prepare().await.unwrap());
        assert!(snapshot.join(SHARD).exists());
        assert!(rig.offsets().is_empty());
    }
}

#[tokio::test]
async fn downloads_nothing_without_room() {
    let mut rig = Rig::new(&[]).await;
    rig.spec.prepared_size = u64::MAX / 2;
    assert_fails(rig.prepare().await, "make room");
    assert!(rig.offsets().is_empty());
}

#[tokio::test]
async fn waits_for_another_process_and_takes_its_result() {
    let rig = Rig::new(&[]).await;
    let dir = rig.dir();
    fs::create_dir_all(&dir).unwrap();
    let lock = File::create(dir.join(".lock")).unwrap();
    lock.lock().unwrap();
    let (progress, messages) = recorder();
    let other = std::thread::spawn(move || {
        assert!(messages.recv().unwrap().starts_with("Waiting for another process"));
        fs::copy(fixture(), dir.join("Tiny.gguf")).unwrap();
        drop(lock);
    });
    prepare(&rig.spec, &rig.hub(), &rig.dir(), &progress).await.unwrap();
    other.join().unwrap();
    assert!(rig.offsets().is_empty());
}

#[test]
fn format_1_opens_and_a_newer_one_is_refused() {
    assert_is_the_tiny_model(&fixture());

    let mut bytes = fs::read(fixture()).unwrap();
    let key = b"pinion.version";
    let value = bytes.windows(key.len()).position(|window| window == key).unwrap()
        + key.len()
        + size_of::<u32>();
    bytes[value] = 2;
    let newer = tempfile::NamedTempFile::new().unwrap();
    fs::write(&newer, bytes).unwrap();
    assert_fails(Weights::open(newer.path()), "a newer Pinion wrote it");
}
