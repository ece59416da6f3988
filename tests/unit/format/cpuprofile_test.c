#include <string.h>

#include "format/format.h"
#include "support/profiles.h"
#include "support/test.h"

// Single quotes stand for JSON's double ones.
#define NODE(id, name, rest) "{'id':" #id ",'callFrame':{'functionName':'" name "'}" rest "}"
#define NODES                                                                                      \
    "'nodes':[" NODE(1, "(root)", ",'children':[2]") "," NODE(                                     \
        2, "a", ",'hitCount':1,'children':[3]") "," NODE(3, "b", ",'hitCount':3") "]"

static struct pyro_error *read_json(const char *text, struct pyro_profile **out)
{
    AUTO_FREE char *json = strdup(text);
    for (char *c = json; (c = strchr(c, '\''));)
        *c = '"';
    return format_read(json, strlen(json), out);
}

static void assert_reads_as(const char *text, const char *samples, const char *nanoseconds)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(read_json(text, &profile));
    assert_string_equal(folded_text(profile, 0), samples);
    assert_string_equal(folded_text(profile, 1), nanoseconds);
}

static struct pyro_error *fault_in(const char *text)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    return read_json(text, &profile);
}

TEST(a_v8_sample_lasts_until_the_next_and_the_last_for_the_mean)
{
    assert_reads_as("{" NODES ",'samples':[2,3,3],'timeDeltas':[500,10,30]}", "a 1\na;b 2\n",
                    "a 10000\na;b 50000\n");
}

TEST(v8_times_that_step_back_are_not_counted_twice)
{
    assert_reads_as("{" NODES ",'samples':[2,3,2,2],'timeDeltas':[0,20,-5,15]}", "a 3\na;b 1\n",
                    "a 40000\n");
}

TEST(without_samples_v8s_hit_counts_share_the_duration)
{
    assert_reads_as("{'profile':{" NODES ",'startTime':100,'endTime':108}}", "a 1\na;b 3\n",
                    "a 2000\na;b 6000\n");
}

TEST(v8_nodes_may_name_their_parents_or_hold_their_children)
{
    assert_reads_as(
        "{'nodes':[" NODE(9, "b", ",'parent':4") "," NODE(4, "a", "") "],'samples':[9]}", "a;b 1\n",
        "");
    assert_reads_as("{'head':{'functionName':'(root)','id':1,'children':[{'functionName':'',"
                    "'url':'file:///srv/app.js','lineNumber':4,'id':2}]},"
                    "'samples':[2,2],'timestamps':[0,100,107]}",
                    "(anonymous app.js:5) 2\n", "(anonymous app.js:5) 14000\n");
}

TEST(a_v8_profile_that_contradicts_itself_is_refused)
{
    assert_error(fault_in("{" NODES ",'samples':[2,7]}"), "samples[1]: no node has the id 7");
    assert_error(fault_in("{" NODES ",'samples':[2],'timeDeltas':[1,2]}"), "2 times for 1 samples");
    assert_error(fault_in("{" NODES ",'samples':[2],'timeDeltas':['1']}"), "is not a number");
    assert_error(fault_in("{" NODES ",'samples':'2 3'}"), "\"samples\" is missing or is not");
    assert_error(fault_in("{'nodes':[" NODE(1, "a", "") "," NODE(1, "b", "") "]}"), "earlier node");
    assert_error(fault_in("{'nodes':[" NODE(1, "a", ",'children':[1]") "],'samples':[1]}"),
                 "circle");
    assert_error(fault_in("{'nodes':[" NODE(1, "a", ",'children':[1,2]") "," NODE(
                     2, "b", ",'parent':2") "]}"),
                 "second parent");
}
