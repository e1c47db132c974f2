mocks:
  check_rooms: {returns: {free: true}}
  reserve_room: {returns: {reference: R-88}, state: {booking: R-88}}
cases:
  - id: books_a_room
    input: I would like to reserve a single room for 4 nights.
    trajectory: [{check_rooms: {room: single}}, {reserve_room: {room: single, nights: 4}}]
    expected: Your single room is booked for 4 nights.
    final_state: {booking: R-88}
