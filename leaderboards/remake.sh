#!/usr/bin/env bash
# Makes every entry of these boards again. Run it from the top of the checkout.
set -euo pipefail

entry() {
  local out
  out="runs/leaderboards/$(echo "$*" | tr -cs 'a-z0-9\n' '-' | cut -c2-)"
  bench run "$@" --out "$out" > /dev/null
  bench leaderboard add --replace "$out"
}

for task in ddep anxiety distress sadness; do
  encoders=(distilroberta-base roberta-base)
  if [[ $task == ddep || $task == anxiety ]]; then
    encoders+=(roberta-large bert-base-uncased albert-base-v2)
  fi
  for encoder in "${encoders[@]}"; do
    for layers in second-to-last top-4 greedy; do
      entry --task "$task" --encoder "$encoder" --layers "$layers"
    done
  done
  entry --task "$task" --head open-ridge
  entry --task "$task" --head mean
done

for task in annotation depression-severity; do
  for encoder in distilroberta-base roberta-base; do
    entry --task "$task" --encoder "$encoder" --head logistic
    entry --task "$task" --encoder "$encoder" --head finetune
  done
  entry --task "$task" --head mean
done

for task in moral-values chat-age; do
  entry --task "$task" --head mean
  entry --task "$task" --head open-ridge
done
for encoder in e5-small-v2 roberta-base; do
  entry --task moral-values --encoder "$encoder" --set ridge.alphas=fine
done
entry --task moral-values --head blend --encoder roberta-base --encoder e5-small-v2
entry --task chat-age --encoder xlm-roberta-base --set ridge.alphas=fine
entry --task chat-age --head blend --encoder xlm-roberta-base

suite() {
  local out
  out="runs/leaderboards/$(echo "$*" | tr -cs 'a-zA-Z0-9\n' '-')"
  bench suite "$@" --out "$out" > /dev/null
  bench leaderboard add --replace "$out"
}

suite english --head mean
suite english --head open-ridge
for encoder in distilroberta-base bert-base-uncased albert-base-v2 st:sentence-transformers/all-mpnet-base-v2; do
  suite english --encoder "$encoder"
done
for encoder in roberta-base roberta-large; do
  for layers in second-to-last top-4 greedy; do
    suite english --encoder "$encoder" --layers "$layers"
  done
done
suite english --encoder st:sentence-transformers/all-MiniLM-L6-v2
suite english --encoder st:intfloat/e5-small-v2 --set "encoder.prefix=query: "
suite english --encoder e5-small-v2 --layers upper-half
suite english --encoder modernbert-base
suite english --encoder ask:google/flan-t5-base --head zero-shot
suite english --head blend --encoder e5-small-v2
suite english --head blend --encoder roberta-base --encoder e5-small-v2
suite english --head blend --encoder roberta-large --encoder e5-small-v2 --encoder ask:google/flan-t5-base
suite multilingual --head mean
suite multilingual --head open-ridge
suite multilingual --encoder xlm-roberta-base
suite multilingual --head blend --encoder xlm-roberta-base
suite multilingual --encoder bert-base-multilingual-cased
suite multilingual --encoder st:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

bench leaderboard build
