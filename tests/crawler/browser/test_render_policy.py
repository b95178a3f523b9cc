from crawler.browser.render_policy import RenderPolicy


def test_an_unproductive_template_is_sampled_at_powers_of_two_until_a_render_is_productive():
    policy = RenderPolicy()
    rendered_indexes = []
    for index in range(100):
        if policy.should_render("product"):
            rendered_indexes.append(index)
            policy.record_render("product", is_productive=False)
    assert rendered_indexes == [0, 1, 2, 3, 4, 6, 10, 18, 34, 66]
    policy.record_render("product", is_productive=True)
    assert policy.should_render("product")
