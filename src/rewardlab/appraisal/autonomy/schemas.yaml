# In each list, the first schema that matches is used. Times are in cycles.
explanations:
  - name: the mover is in the doorway
    explains: door_shut
    when: {mover_seen_ago: {below: 70}, guessed: false}
    agency: other
    assume: {door_shut_for: 25, mover_about: true}
  - name: the door is jammed
    explains: door_shut
    agency: nature
    assume: {door_shut_for: 150}
  - name: I guessed the wrong room
    explains: block_missing
    when: {guessed: true}
    agency: self
  - name: the mover took it
    explains: block_missing
    agency: other
    assume: {block_elsewhere: true, mover_about: true}
  - name: I had not looked here
    explains: block_appeared
    when: {room_checked: false}
    agency: self
  - name: the mover left it here
    explains: block_appeared
    agency: other
    assume: {mover_about: true}
  - name: its deadline passed
    explains: block_spoiled
    agency: nature

goals:
  - name: recover a block
    do: fetch
    when: {value: {above: 0}}
  - name: look into a room
    do: visit
    when: {suspected: true}
    relevance: 0.2
  - name: find another route
    do: visit
    when: {cut_off: true, visited: false}
    relevance: 0.2
  - name: explore
    do: visit
    when: {checked: false}
    relevance: 0.02
  - name: check the storage room
    do: visit
    when: {storage: true}
    relevance: 0.01
