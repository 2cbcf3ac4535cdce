"""The built-in scene labels, by theme."""

_THEMES = {
    "art": """
        art gallery, museum hall, sculpture gallery, dark room with video projections, light installation,
        exhibition hall, science museum, natural history museum, artist's studio, pottery studio,
        dance studio, photo studio, recording studio, television studio, rehearsal room, workshop
    """,
    "stages": """
        theatre stage, black box theatre, concert hall, auditorium, cinema, nightclub, backstage, ballroom
    """,
    "public": """
        lobby, atrium, corridor, staircase, elevator, waiting room, empty room, library, classroom,
        lecture hall, kindergarten, office, meeting room, computer room, laboratory, hospital room, church,
        mosque, temple, cloister, gym, sports hall, swimming pool, locker room, bowling alley, arcade,
        casino
    """,
    "trade": """
        shop, bookshop, clothes shop, supermarket, bakery, shopping mall, market, cafe, restaurant, bar,
        canteen, hair salon, laundromat, warehouse, factory, greenhouse
    """,
    "home": """
        living room, bedroom, kitchen, dining room, bathroom, children's room, closet, basement, attic,
        garage
    """,
    "travel": """
        airport terminal, train station, subway platform, inside a train, inside a bus, inside a car,
        tunnel
    """,
    "town": """
        street, alley, town square, courtyard, campus, building facade, house, city skyline, rooftop,
        construction site, ruins, castle, cemetery, playground, amusement park, stadium, sports field, park,
        garden, sculpture park, outdoor stage, festival ground, balcony, car park, highway, bridge, harbour
    """,
    "country": """
        forest, field, farm, campsite, mountain, canyon, desert, cave, beach, sea, lake, river, waterfall,
        snowy landscape, sky
    """,
}

_THEME_OF = {label.strip(): theme for theme, labels in _THEMES.items() for label in labels.split(",")}
LABELS = tuple(_THEME_OF)
OUTDOORS = tuple(theme in ("town", "country") for theme in _THEME_OF.values())

# What a picture may be in place of a scene.
NO_SCENES = (
    "blank screen",
    "random static noise",
    "abstract pattern",
    "close-up of a face",
    "close-up of an animal",
    "close-up of food",
    "close-up of an object",
    "page of text",
    "finger over the lens",
)
